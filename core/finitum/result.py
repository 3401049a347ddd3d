"""The one result model, for every kind of problem."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from finitum.context import Stopped
from finitum.errors import InputError
from finitum.interfaces.problem import Answer, Problem, Score
from finitum.output.files import save_together
from finitum.output.formats import json_text, plain, table_csv
from finitum.presentation import Presentation, ResultTable
from finitum.presented import Presented

FORMAT = 1
_ENDINGS = {
    "finished": "finished in",
    "time-limit": "stopped at the time limit, after",
    "interrupted": "was interrupted after",
}
_KEYS = ("kind", "solver", "stopped", "seconds", "timings", "answer", "notes", "provenance")


@attrs.frozen(kw_only=True, repr=False, eq=False, slots=False)
class Result(Presented):
    """An answer, why the work stopped, and all that is needed to repeat it.

    `problem` and `score` are None in a result that was loaded from a file.
    """

    kind: str
    solver: str
    stopped: Stopped
    seconds: float
    timings: Mapping[str, float]
    answer: Answer
    notes: list[str]
    provenance: Mapping[str, Any]
    attachments: Mapping[str, bytes] = attrs.field(factory=dict)
    problem: Problem | None = None
    score: Score | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Result:
        """Open a `result.json`, or the folder that holds one."""
        file = Path(path, "result.json") if Path(path).is_dir() else Path(path)
        try:
            saved = json.loads(file.read_bytes())
            if saved["format"] > FORMAT:
                raise InputError(f"{file} was saved by a later finitum; upgrade to open it")
            beside = [file.with_name(name) for name in saved.get("attachments", ())]
            attachments = {item.name: item.read_bytes() for item in beside if item.is_file()}
            return cls(**{key: saved[key] for key in _KEYS}, attachments=attachments)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{file} is not a finitum result") from None

    def __getitem__(self, key: str) -> Any:
        """A key of the JSON form, as in `result["answer"]`."""
        return self.to_dict()[key]

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON data."""
        return {"format": FORMAT, **{key: plain(getattr(self, key)) for key in _KEYS}}

    def to_json(self) -> str:
        """The result as strict JSON text."""
        return json_text(self.to_dict())

    @property
    def ending(self) -> str:
        """How the run ended, as a sentence."""
        places = 3 if self.seconds < 10 else 1
        return f"{self.solver} {_ENDINGS[self.stopped]} {self.seconds:,.{places}f} s."

    @cached_property
    def presentation(self) -> Presentation:
        """The answer in words, tables and plots."""
        return self.problem.present(self.answer) if self.problem else _present_plainly(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `result.json`, the CSV tables, `report.html` and any attachments.

        A result that is already in the folder moves to `earlier/`.
        """
        from finitum.output.report import report_html

        files = {f"{name}.csv": table_csv(table) for name, table in self.tables.items()}
        files |= {"report.html": report_html(self).encode(), **self.attachments}
        index = self.to_dict() | {"files": list(files), "attachments": list(self.attachments)}
        files["result.json"] = json_text(index).encode()
        inputs = [Path(path) for path in self.provenance.get("inputs", ())]
        save_together(Path(folder), files, protected=inputs)


def _present_plainly(result: Result) -> Presentation:
    """Without its problem, an answer's lists of records are tables and the rest are facts."""
    facts, tables = {}, []
    for key, value in result.answer.items():
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            columns = list(dict.fromkeys(column for row in value for column in row))
            rows = [[row.get(column) for column in columns] for row in value]
            tables.append(ResultTable(key, key.replace("_", " ").capitalize(), columns, rows))
        elif not isinstance(value, list | dict) or len(value) <= 10:
            facts[key] = value
    return Presentation(f"A saved {result.kind} result.", facts, tables)
