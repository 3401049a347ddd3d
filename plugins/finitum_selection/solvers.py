"""The solvers of selection. They may choose on a sketch, but report on the full distributions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from finitum import Answer, Context, Solver
from finitum.distributions import Objective, best_sets, greedy, upper_bound
from finitum.distributions.exact import TOLERANCE
from finitum.distributions.objective import as_members
from finitum_selection.problem import Selection
from finitum_selection.sampling import Sampled
from finitum_selection.sketched import SketchedItems
from finitum_selection.sketches import NoSketch, ScoreSketch, Sketch
from finitum_selection.stopping import given_up_when

Sets = list[list[int]]


@attrs.frozen(kw_only=True)
class _Optimiser(Solver[Selection], ABC):
    kind = "selection"

    sketch: Sketch = attrs.field(factory=NoSketch)
    """Choose on these summaries of the items, in place of their full distributions."""
    save_sketch: bool = False
    """Also save the sketch, as `sketch.json`, or `sketch-1.json` and so on for groups."""

    @abstractmethod
    def choose(
        self, problem: Selection, objectives: Sequence[Objective], context: Context
    ) -> tuple[Sets, float | None]:
        """The sets, and any bound on these objectives that the search itself proved."""

    def solve(self, problem: Selection, context: Context) -> Answer:
        is_sketched = not isinstance(self.sketch, NoSketch)
        full = None
        with given_up_when(context.should_stop):
            context.progress("Preparing the items")
            sketches = _sketches(problem, self.sketch) if is_sketched or self.save_sketch else []
            full = problem.make_objectives(problem.items)
        if full is None:
            context.note("The items were not yet prepared, so those of highest mean were taken.")
            return _answer(problem, _by_mean(problem), None, None)
        objectives = [s.objective for s in sketches] if is_sketched else full
        choosing = [
            o.for_choosing(context.seed) if isinstance(o, Sampled) else o for o in objectives
        ]
        sets, bound = self.choose(problem, choosing, context)
        answer = _answer(problem, sets, full, None if is_sketched else bound)
        if is_sketched:
            answer |= self._sketch_figures(sketches, sets)
        if self.save_sketch:
            for group, sketched in enumerate(sketches, 1):
                name = "sketch.json" if len(sketches) == 1 else f"sketch-{group}.json"
                context.attach(name, sketched.to_json().encode())
        return answer

    def _sketch_figures(self, sketches: list[SketchedItems], sets: Sets) -> dict[str, Any]:
        pairs = list(zip(sketches, sets, strict=True))
        factors = [found for sketched, chosen in pairs if (found := sketched.factors(len(chosen)))]
        proven = None
        if len(factors) == len(sets):
            proven = [min(low for low, _ in factors), max(high for _, high in factors)]
        return {
            "sketch_value": sum(s.objective.value(as_members(chosen)) for s, chosen in pairs),
            "sketch": {"length": max(sketched.length for sketched in sketches), "factors": proven},
        }


@attrs.frozen(kw_only=True)
class Greedy(_Optimiser):
    """Add the item that gains most until the sets are full, then bound what any sets could gain."""

    name = "greedy"

    def choose(
        self, problem: Selection, objectives: Sequence[Objective], context: Context
    ) -> tuple[Sets, float | None]:
        return greedy(objectives, problem.sizes, context.should_stop, context.progress), None


@attrs.frozen(kw_only=True)
class Exact(_Optimiser):
    """Branch and bound, which proves its sets best. With a sketch, they are best for the sketch."""

    name = "exact"

    def refuses(self, problem: Selection) -> str | None:
        if isinstance(self.sketch, ScoreSketch):
            return "test scores give no bounds to prune with; use greedy, or another sketch"
        if not _can_bound(problem.make_objectives(problem.items.subset([0]))):
            return "it needs submodular valuations that are computed, not sampled; use greedy"
        return None

    def choose(
        self, problem: Selection, objectives: Sequence[Objective], context: Context
    ) -> tuple[Sets, float | None]:
        twins = problem.items.twins()
        choice = best_sets(objectives, problem.sizes, context.should_stop, context.progress, twins)
        return choice.sets, choice.bound if _can_bound(objectives) else None


def _sketches(problem: Selection, sketch: Sketch) -> list[SketchedItems]:
    """One a group; groups with the same valuation and size share theirs."""
    needs = list(zip(problem.valuations, problem.sizes, strict=True))
    sketches: list[SketchedItems] = []
    for group, need in enumerate(needs):
        twin = needs.index(need)
        sketches.append(problem.sketch(sketch, group) if twin == group else sketches[twin])
    return sketches


def _can_bound(objectives: Sequence[Objective]) -> bool:
    return all(o.submodular and not isinstance(o, Sampled) for o in objectives)


def _by_mean(problem: Selection) -> Sets:
    *sets, _ = np.split(problem.by_mean, np.cumsum(problem.sizes))
    return [members.tolist() for members in sets]


def _answer(
    problem: Selection, sets: Sets, full: list[Objective] | None, searched: float | None
) -> Answer:
    """Without the objectives on all the items, there is no bound."""
    names = [[problem.items.names[item] for item in members] for members in sets]
    if full:
        pairs = list(zip(full, map(as_members, sets), strict=True))
    else:
        pairs = [(problem.objective_within(n, g), np.arange(len(n))) for g, n in enumerate(names)]
    values = [objective.value(members) for objective, members in pairs]
    errors = [o.standard_error(members) for o, members in pairs if isinstance(o, Sampled)]
    value, bound = sum(values), searched
    tied = value * (1 + TOLERANCE)
    if full and _can_bound(full) and (bound is None or bound > tied):
        bound = min(upper_bound(full, sets), bound or math.inf)
    is_proven = bound is not None and bound <= tied
    return {
        "status": "optimal" if is_proven else "feasible",
        "sets": names,
        "value": value,
        "values": values,
        "se": math.hypot(*errors) if errors else None,
        "bound": value if is_proven else bound,
        "sketch_value": None,
        "sketch": None,
    }
