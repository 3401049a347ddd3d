"""What a result and a benchmark share: their tables, and how they show themselves."""

from abc import ABC, abstractmethod
from typing import Any

from finitum.errors import InputError, unknown
from finitum.presentation import Presentation, ResultTable


class Presented(ABC):
    """Prints as a summary in a terminal and as tables in a notebook."""

    notes: list[str]

    @property
    @abstractmethod
    def presentation(self) -> Presentation:
        """The outcome in words, tables and plots."""

    @property
    @abstractmethod
    def ending(self) -> str:
        """How the work ended, as a sentence."""

    @property
    def tables(self) -> dict[str, ResultTable]:
        """The tables by name, the main one first."""
        return {p.name: p for p in self.presentation.parts if isinstance(p, ResultTable)}

    def rows(self, name: str | None = None) -> list[dict[str, object]]:
        """A table, by default the first, as one dict a row."""
        table = self._table(name)
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

    def frame(self, name: str | None = None) -> Any:
        """A table, by default the first, as a data frame. This needs pandas."""
        import pandas

        table = self._table(name)
        return pandas.DataFrame(list(table.rows), columns=list(table.columns))

    def __repr__(self) -> str:
        from finitum.output.terminal import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from finitum.output.report import summary_html

        return summary_html(self)

    def _table(self, name: str | None) -> ResultTable:
        tables = self.tables
        if name is None and tables:
            return next(iter(tables.values()))
        if name is None or name not in tables:
            raise InputError(unknown("table", name, tables))
        return tables[name]
