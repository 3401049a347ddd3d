"""The checks that every Problem should pass."""

import json
import numbers
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from finitum.errors import CheckError
from finitum.interfaces.problem import Answer, Problem, Run, Score
from finitum.interfaces.solver import Solver
from finitum.options import options_of
from finitum.output.figures import plot_svg
from finitum.output.formats import json_text
from finitum.presentation import Plot, Presentation, ResultTable
from finitum.result import Result
from finitum.runner import solve
from finitum.testing.faults import Named, checking, require


def check_problem(
    problem: Problem,
    solver: Solver[Any] | Named | None = None,
    *,
    false_answers: Iterable[Mapping[str, Any]] = (),
) -> None:
    """Solve a problem, then check how it scores, shows and saves the answer.

    Each of `false_answers` replaces some keys of the true answer, and `score` must refuse it.
    """
    with checking(problem, "its options"):
        require(attrs.has(type(problem)), "it is not an attrs class")
        for option in options_of(type(problem)).values():
            try:
                setattr(problem, option.attribute, getattr(problem, option.attribute))
            except AttributeError:
                continue
            raise CheckError("it can be changed; use @attrs.frozen")
        notes = problem.load()
        require(isinstance(notes, list), "load() does not return a list of notes")
        require(notes == problem.load(), "load() gives other notes the second time")
    with checking(problem, "its own answer"):
        result = solve(problem, solver)
        stored = json.loads(json_text(result.answer))
        _check_score(problem, result, stored)
        _check_presentation(problem, result, stored)
    for changes in false_answers:
        with checking(problem, f"the false answer {dict(changes)}"):
            require(_refuses(problem, {**stored, **changes}), "score() accepts it")


def _check_score(problem: Problem, result: Result, stored: Answer) -> None:
    score = result.score
    require(isinstance(score, Score), "score() does not return a Score")
    assert score is not None
    is_number = isinstance(score.value, numbers.Real) and score.value == score.value
    require(score.value is None or is_number, f"the score {score.value!r} is not a number")
    again = problem.score(stored).after(result.seconds).value
    require(
        again in (score.value, None), f"it scores {score.value}, but {again} once saved as JSON"
    )


def _check_presentation(problem: Problem, result: Result, stored: Answer) -> None:
    presentation = problem.present(stored)
    require(isinstance(presentation, Presentation), "present() does not return a Presentation")
    require(presentation.headline, "the headline is empty")
    run = Run(problem="case", variation={}, solver=result.solver, seed=0, seconds=1, answer=stored)
    compared = problem.compare([run])
    for parts in (presentation.parts, compared):
        names = [(type(part), part.name) for part in parts]
        require(len(set(names)) == len(names), "two tables or two plots have one name")
        for table in (part for part in parts if isinstance(part, ResultTable)):
            fits = all(len(row) == len(table.columns) for row in table.rows)
            require(fits, f"a row of the table {table.name} does not match its columns")
    for plot in (part for part in compared if isinstance(part, Plot)):
        plot_svg(plot)
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
        require(Result.load(folder).answer == stored, "its saved result opens differently")


def _refuses(problem: Problem, answer: Answer) -> bool:
    try:
        problem.score(answer)
    except CheckError:
        return True
    return False
