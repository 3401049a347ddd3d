"""The network-series problem: its options, and the way from them to a model."""

from __future__ import annotations

from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

import attrs

from finitum import Answer, OptionError, Presentation, Problem, Score
from finitum.provenance import name_of
from finitum.tables import TableSource
from finitum_networks.series.binning import Gaps
from finitum_networks.series.reading import Observed, read_series
from finitum_networks.series.snapshots import Series
from finitum_networks.series.source import SeriesSource
from finitum_networks.series.terms import Density, DyadicTerm, Loyalty, Reciprocity, Stability, Term

if TYPE_CHECKING:
    from finitum_networks.series.estimation import Model


def _date_as_text(value: float | str | date | None) -> float | str | date | None:
    return value.isoformat() if isinstance(value, date) else value


def _span_as_text(value: float | str | timedelta | None) -> float | str | None:
    return f"{value.total_seconds():f} seconds" if isinstance(value, timedelta) else value


@attrs.frozen(kw_only=True, eq=False)
class NetworkSeries(Problem):
    """Fit a model of how a network changes from one snapshot to the next, and test its fit."""

    name = "network-series"
    default_solver = "mle"
    score_name = "log-likelihood"

    edges: SeriesSource
    """A table of source, target and time; or a list of snapshots: files, graphs or matrices."""
    time: str = "time"
    """The heading of the time column."""
    window: float | str | None = attrs.field(default=None, converter=_span_as_text)
    """The length of a snapshot: a number, or for dates text such as "1 week"."""
    start: float | str | date | None = attrs.field(default=None, converter=_date_as_text)
    """When the first window opens. The default is the earliest time."""
    end: float | str | date | None = attrs.field(default=None, converter=_date_as_text)
    """When observation stopped. The default is just after the latest time."""
    gaps: Gaps | None = None
    """With no `window`: whether a time with no rows is an empty snapshot, or is skipped."""
    nodes: TableSource | None = None
    """A table whose first column is the id. It adds nodes that have no edge, and node types."""
    directed: bool | None = None
    """By default what the files say; else false, unless only some pairs are listed both ways."""
    terms: tuple[Term, ...] = (Density(), Stability())
    """Any of density, stability, reciprocity and transitivity; or loyalty alone."""

    def check(self) -> None:
        names = self.term_names
        if not names:
            raise OptionError("give at least one", "terms")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise OptionError(f"{repeated[0]} is listed twice", "terms")
        if self.loyalty and len(names) > 1:
            raise OptionError("loyalty is a whole model, and takes no other term", "terms")
        if not self.loyalty and not all(isinstance(term, DyadicTerm) for term in self.terms):
            raise OptionError("a term of your own must be a DyadicTerm", "terms")
        for key in ("start", "end"):
            if self.window is None and getattr(self, key) is not None:
                raise OptionError("needs `window`", key)
        if self.window is not None and self.gaps == "skip":
            raise OptionError("an empty window always counts", "gaps")

    def load(self) -> list[str]:
        return list(self.observed.notes)

    @property
    def series(self) -> Series:
        """The snapshots, as read and binned."""
        return self.observed.series

    @property
    def term_names(self) -> list[str]:
        return list(map(name_of, self.terms))

    @property
    def loyalty(self) -> Loyalty | None:
        return next((term for term in self.terms if isinstance(term, Loyalty)), None)

    @cached_property
    def observed(self) -> Observed:
        observed = read_series(self, self.loyalty.by if self.loyalty else None)
        if not observed.series.dyads.directed and Reciprocity in map(type, self.terms):
            raise OptionError(
                "reciprocity needs a directed network; set `directed = true`", "terms"
            )
        return observed

    @cached_property
    def model(self) -> Model:
        """The series, reduced to the counts on which the likelihood depends."""
        from finitum_networks.series.dyadic import DyadicModel
        from finitum_networks.series.loyalty import LoyaltyModel

        if self.loyalty:
            return LoyaltyModel(self.series, self.observed.types)
        return DyadicModel(self.series, [t for t in self.terms if isinstance(t, DyadicTerm)])

    def score(self, answer: Answer) -> Score:
        self.model.confirm(answer)
        return Score(
            answer["log_likelihood"],
            {"p_value": answer["fit"]["p_value"]},
            size=int(self.series.sizes.sum()) + self.series.dyads.nodes,
        )

    def present(self, answer: Answer) -> Presentation:
        from finitum_networks.series.report import present_answer

        return present_answer(answer)
