"""The selection problem: the best set of independent uncertain items, or several disjoint sets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import attrs
import numpy as np

from finitum import (
    Answer,
    CheckError,
    InputError,
    OptionError,
    Plot,
    Presentation,
    ResultTable,
    Run,
    Score,
)
from finitum.arrays import Ints
from finitum.distributions import Distributions, Objective
from finitum.options import coerce
from finitum_selection.items import ItemProblem, has_named_law
from finitum_selection.report import compare_runs, present_answer
from finitum_selection.sketched import SketchedItems
from finitum_selection.sketches import Sketch
from finitum_selection.valuations import Maximum, Valuation

MOST_PLACES = 2_000
MOST_GROUPS = 100
_STAND_INS = (
    "Finitely many atoms stand for each scipy.stats distribution. Values are good to about 1e-6; "
    "a bound or a proof holds for those atoms."
)


@attrs.frozen(kw_only=True)
class Group:
    """One of several sets, no two of which share an item."""

    size: int
    """How many items it takes."""
    valuation: Valuation | None = None
    """Default: the problem's."""
    name: str | None = None
    """Shown in results."""


@attrs.frozen(kw_only=True, eq=False)
class Selection(ItemProblem):
    """Choose the set of uncertain items with the highest expected worth."""

    name = "selection"
    default_solver = "greedy"
    score_name = "set value"

    valuation: Valuation = attrs.field(factory=Maximum)
    """What a set is worth, given its members' values."""
    size: int | None = None
    """How many items to choose."""
    groups: tuple[int | Group, ...] = ()
    """For several disjoint sets: their sizes, or tables `{size, valuation, name}`."""

    def check(self) -> None:
        if (self.samples is None) == (self.distributions is None):
            raise InputError("give either `samples` or `distributions`")
        if (self.size is None) == (not self.groups):
            raise InputError("give either `size` or `groups`")
        if min(self.sizes) < 1:
            raise OptionError(f"a size must be at least 1, not {min(self.sizes)}", self._size_key)
        if len(self.groups) > MOST_GROUPS:
            raise OptionError(f"the limit is {MOST_GROUPS} groups", "groups")

    @property
    def _size_key(self) -> str:
        return "groups" if self.groups else "size"

    @cached_property
    def _groups(self) -> list[Group]:
        given = self.groups or (self.size or 0,)
        return [group if isinstance(group, Group) else Group(size=group) for group in given]

    @property
    def sizes(self) -> list[int]:
        return [group.size for group in self._groups]

    @property
    def valuations(self) -> list[Valuation]:
        return [group.valuation or self.valuation for group in self._groups]

    @property
    def group_names(self) -> list[str]:
        return [group.name or str(number) for number, group in enumerate(self._groups, 1)]

    @cached_property
    def items(self) -> Distributions:
        """The full distributions, read and checked."""
        items, places = self.given_items, sum(self.sizes)
        if places > len(items):
            reason = f"asks for {places:,} items, but there are only {len(items):,}"
            raise OptionError(reason, self._size_key)
        if places > MOST_PLACES:
            reason = f"asks for {places:,} items; the limit is {MOST_PLACES:,}"
            raise OptionError(reason, self._size_key)
        for valuation in self.valuations:
            valuation.check_items(items)
        return items

    @property
    def by_mean(self) -> Ints:
        """The items' places, from the highest mean down."""
        return np.argsort(-self.items.means, kind="stable")

    def make_objectives(self, items: Distributions) -> list[Objective]:
        """Each group's value on these items. Equal valuations share one."""
        valuations, objectives = self.valuations, list[Objective]()
        for group, valuation in enumerate(valuations):
            twin = valuations.index(valuation)
            objectives.append(objectives[twin] if twin < group else valuation.objective(items))
        return objectives

    @cached_property
    def _objectives(self) -> list[Objective]:
        return self.make_objectives(self.items)

    def objective_within(self, names: Iterable[object], group: int = 0) -> Objective:
        """A group's value on these items alone, which spares preparing all the others."""
        return self.valuations[group].objective(self.items.subset(self.items.find(names)))

    def load(self) -> list[str]:
        certain = np.diff(self.items.starts) == 1
        if self.samples is None:
            return [_STAND_INS] if has_named_law(self.distributions) else []
        if not certain.any():
            return []
        return [
            f"Items with only one value in their samples count as certain: {certain.sum():,} of "
            f"{len(certain):,}, such as {self.items.names[certain.argmax()]!r}."
        ]

    def value(self, items: Iterable[object], group: int = 0) -> float:
        """What the set with these names is worth, on the full distributions."""
        return self._objectives[group].value(self.items.find(items))

    def sketch(self, sketch: object = "quantile", group: int = 0) -> SketchedItems:
        """Sketch the items for a group's valuation, by a name, a table or an instance."""
        method: Sketch = coerce(sketch, Sketch)
        return method.build(self.items, self.valuations[group], self.sizes[group])

    def score(self, answer: Answer) -> Score:
        sets = answer["sets"]
        if [len(members) for members in sets] != self.sizes:
            raise CheckError(f"the sets should have the sizes {self.sizes}")
        try:
            self.items.find(name for members in sets for name in members)
        except InputError as error:
            raise CheckError(str(error)) from None
        value = sum(
            self.objective_within(sorted(members), group).value(np.arange(len(members)))
            for group, members in enumerate(sets)
        )
        if not math.isclose(value, answer["value"], rel_tol=1e-9):
            raise CheckError(f"the sets are worth {value}, not {answer['value']}")
        if (bound := answer.get("bound")) is not None and bound < value * (1 - 1e-9):
            raise CheckError(f"the bound {bound} is below the value {value}")
        return Score(
            value,
            {"sketch_value": answer.get("sketch_value"), "bound": bound},
            size=len(self.items),
            proven={"value": value} if answer.get("status") == "optimal" else {},
        )

    def present(self, answer: Answer) -> Presentation:
        return present_answer(self, answer)

    @classmethod
    def compare(cls, runs: Sequence[Run]) -> Sequence[ResultTable | Plot]:
        return compare_runs(runs)
