"""Exact combinatorial auctions, network models, set selection and bandits, as plugins."""

from finitum.context import Context
from finitum.errors import CheckError, InputError
from finitum.interfaces.backend import Backend, Program, Solution, SparseRows
from finitum.interfaces.component import Component
from finitum.interfaces.problem import Answer, Problem, Score
from finitum.interfaces.relaxation import ChoiceProgram, OpenRelaxation, Relaxation, Relaxed
from finitum.interfaces.solver import Solver
from finitum.presentation import Plot, Presentation, ResultTable
