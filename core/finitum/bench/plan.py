"""From a config to the list of runs. Every option is checked here, before any run starts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from finitum.bench.cases import Case, read_cases
from finitum.bench.config import BenchConfig
from finitum.bench.fingerprints import Fingerprints, Input, digest
from finitum.bench.grids import Entry, Point, applied, as_table, check_count, point_text, points
from finitum.bench.parcels import Parcel, pack
from finitum.config import build_problem
from finitum.errors import InputError, under
from finitum.interfaces.problem import Problem
from finitum.interfaces.solver import Solver
from finitum.options import coerce
from finitum.provenance import versions
from finitum.registry import current_registry, use_plugins
from finitum.runner import build_solver


@attrs.frozen(kw_only=True)
class Task:
    """All that a worker needs for one run."""

    key: str
    problem: Parcel
    solver: Parcel
    plugins: tuple[Input, ...]
    seed: int
    threads: int
    time_limit: float | None
    preparation_limit: float
    memory_limit: float | None

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (*self.plugins, *self.problem.inputs, *self.solver.inputs)


@attrs.frozen(kw_only=True)
class Slot:
    """A row of the results, yet to be filled. It has no task if the solver is for another kind."""

    kind: type[Problem]
    problem: str
    variation: Point
    solver: str
    options: Point
    seed: int
    task: Task | None

    @property
    def scenario(self) -> str:
        """The problem, and what was varied in it."""
        return f"{self.problem} ({point_text(self.variation)})" if self.variation else self.problem


@attrs.frozen(eq=False)
class _Contender:
    """A solver at one point of its grid. With no name, it starts from the run's own solver."""

    number: int
    entry: Entry
    point: Point
    shown: Point

    @property
    def name(self) -> object:
        return self.point.get("name", self.entry.fixed.get("name"))


class Plan:
    """The slots of a benchmark, with those of one problem next to each other."""

    def __init__(self, config: BenchConfig, base: Path) -> None:
        self._config, self._base = config, base
        self._fingerprints = Fingerprints()
        self._libraries = {name: v for name, v in versions().items() if name != "python"}
        self._solvers: dict[object, tuple[str, Parcel | None]] = {}
        self._refusals: dict[_Contender, InputError | None] = {}
        self.notes: list[str] = []
        cases, variations = read_cases(config.problems, base), self._variations()
        self._contenders = list(self._read_contenders())
        check_count(len(cases) * len(variations) * len(self._contenders) * len(config.seeds or [0]))
        self.slots: list[Slot] = []
        for case in cases:
            with use_plugins(*config.plugins, *case.config.plugins) as registry:
                self.notes += [note for note in registry.warnings() if note not in self.notes]
                for variation in variations:
                    self.slots.extend(self._slots(case, variation))
        for refusal in filter(None, self._refusals.values()):
            raise refusal

    def _variations(self) -> list[Point]:
        grid = dict(self._config.vary)
        try:
            paired = coerce(grid.pop("paired", {}), Mapping[str, object])
            found = points(grid, paired, self._base)
        except InputError as error:
            raise under("bench.vary", error) from None
        return [{key.removeprefix("problem."): v for key, v in point.items()} for point in found]

    def _read_contenders(self) -> Iterator[_Contender]:
        entries = []
        for number, item in enumerate(self._config.solvers or [{}]):
            given = as_table(item) if isinstance(item, Solver) else item
            try:
                entry = Entry.read(given if isinstance(given, Mapping) else {"name": given})
                entries.append((entry, points(entry.grid, entry.paired, self._base)))
            except InputError as error:
                raise under(f"bench.solvers.{number}", error) from None
        uses = Counter(str(entry.fixed.get("name")) for entry, _ in entries if not entry.label)
        for number, (entry, grid) in enumerate(entries):
            ambiguous = not entry.label and uses[str(entry.fixed.get("name"))] > 1
            for point in grid:
                shown = entry.fixed | point if ambiguous else point
                shown = {key: v for key, v in shown.items() if key != "name" or entry.label}
                yield _Contender(number, entry, point, shown)

    def _slots(self, case: Case, variation: Point) -> Iterator[Slot]:
        config, own = self._config, case.config
        try:
            problem = build_problem(case.problem_table(variation), case.base)
            parcel = pack(problem, self._fingerprints)
        except InputError as error:
            varied = f" with {point_text(variation)}" if variation else ""
            raise InputError(f"{case.label}{varied}: {error}") from None
        files = [p.source for p in current_registry().plugins if p.version.startswith("sha256:")]
        plugins = tuple(self._fingerprints.input(Path(file)) for file in files)
        time_limit = own.time_limit if config.time_limit is None else config.time_limit
        threads = config.threads or own.threads or 1
        solvers = [self._solver(contender, case, problem) for contender in self._contenders]
        label, count = Counter(label for label, _ in solvers).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} solvers are called {label!r}; give each its own `label`")
        for seed in config.seeds or [own.seed]:
            for contender, (label, solver) in zip(self._contenders, solvers, strict=True):
                task = (
                    None
                    if solver is None
                    else Task(
                        key=digest(
                            parcel.key, solver.key, seed, threads, time_limit, self._libraries
                        ),
                        problem=parcel,
                        solver=solver,
                        plugins=plugins,
                        seed=seed,
                        threads=threads,
                        time_limit=time_limit,
                        preparation_limit=config.preparation_limit,
                        memory_limit=config.megabytes,
                    )
                )
                yield Slot(
                    kind=type(problem),
                    problem=case.label,
                    variation=variation,
                    solver=label,
                    options=contender.point,
                    seed=seed,
                    task=task,
                )

    def _solver(
        self, contender: _Contender, case: Case, problem: Problem
    ) -> tuple[str, Parcel | None]:
        """A label, and the solver unless this kind of problem has none of that name."""
        key = contender, problem.name, current_registry(), None if contender.name else case
        if key in self._solvers:
            return self._solvers[key]
        own, base = (None, self._base) if contender.name else (case.config.solver, case.base)
        start = own if isinstance(own, Mapping) else {"name": own or problem.default_solver}
        name, parcel = str(contender.name or start.get("name", problem.default_solver)), None
        try:
            table = applied(start, contender.entry.fixed | contender.point)
            parcel = pack(build_solver(problem, table, base), self._fingerprints)
            self._refusals[contender] = None
        except InputError as error:
            place = f"bench.solvers.{contender.number}" if self._config.solvers else case.label
            placed = InputError(f"{place}: {error}")
            if not contender.name or name in current_registry().members(Solver, problem.name):
                raise placed from None
            self._refusals.setdefault(contender, placed)
        self._solvers[key] = contender.entry.name_at(contender.shown, name), parcel
        return self._solvers[key]
