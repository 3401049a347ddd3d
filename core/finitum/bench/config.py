"""The `[bench]` table of a config."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from finitum.config import ConfigSource, Settings, read_config
from finitum.errors import InputError, OptionError, under, unknown
from finitum.options import build

_MEGABYTES = {"mb": 1.0, "gb": 1000.0, "mib": 1.048576, "gib": 1073.741824}
_ALSO_AT_TOP = ("plugins", "time_limit", "threads")


@attrs.frozen(kw_only=True)
class BenchConfig:
    """Problems and solvers stay plain data until the plugins are loaded."""

    problems: tuple[object, ...]
    solvers: tuple[object, ...] = ()
    vary: Mapping[str, object] = attrs.field(factory=dict)
    seeds: tuple[int, ...] | None = None
    time_limit: float | None = None
    threads: int | None = None
    memory_limit: float | str | None = None
    preparation_limit: float = 600.0
    plugins: tuple[Path, ...] = ()

    def check(self) -> None:
        Settings(time_limit=self.time_limit, threads=self.threads).check()
        if not self.problems:
            raise OptionError("give at least one problem", "problems")
        seeds = (0,) if self.seeds is None else self.seeds
        if not seeds or min(seeds) < 0 or len(set(seeds)) < len(seeds):
            raise OptionError("give a list of different whole numbers, from 0 up", "seeds")
        if self.preparation_limit <= 0:
            raise OptionError("must be above 0", "preparation_limit")
        if self.megabytes is not None and self.megabytes < 50:
            raise OptionError("must be at least 50 MB; a bare number is MB", "memory_limit")

    @property
    def megabytes(self) -> float | None:
        """The memory limit."""
        if not isinstance(self.memory_limit, str):
            return self.memory_limit
        size = re.fullmatch(r"(\d+(?:\.\d+)?) *([mg]i?b)", self.memory_limit.strip().lower())
        if not size:
            raise OptionError('expected megabytes, or a size such as "2 GB"', "memory_limit")
        return float(size[1]) * _MEGABYTES[size[2]]


def load_bench_config(source: ConfigSource, overrides: Iterable[str]) -> tuple[BenchConfig, Path]:
    """A checked config, and the folder that its paths start from."""
    if not isinstance(source, Mapping) and Path(source).is_dir():
        source = Path(source, "bench.toml")
    table, base = read_config(source, overrides)
    bench = table.pop("bench", None)
    if not isinstance(bench, Mapping):
        raise InputError('the config needs a [bench] table, with problems such as ["run.toml"]')
    for key in table:
        if key in bench or key in attrs.fields_dict(BenchConfig).keys() - _ALSO_AT_TOP:
            raise OptionError("give this key only under [bench]", key)
        if key not in _ALSO_AT_TOP:
            raise OptionError(unknown("key", key, ["bench", *_ALSO_AT_TOP]))
    options: dict[str, Any] = {**table, **bench}
    for key in ("problems", "solvers"):
        if not isinstance(options.get(key, ()), list | tuple):
            options[key] = [options[key]]
    try:
        return build(BenchConfig, options, base), base
    except InputError as error:
        raise under("bench", error) from None
