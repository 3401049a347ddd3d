"""What a solver is given besides its problem: the seed, the clock and a way to speak."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import attrs

Stopped = Literal["finished", "time-limit", "interrupted"]


@attrs.define(kw_only=True)
class Context:
    """The surroundings of one solve."""

    seed: int = 0
    time_limit: float | None = None
    threads: int = attrs.field(factory=lambda: os.cpu_count() or 1)
    on_progress: Callable[[str], None] | None = None
    stopped: Stopped = attrs.field(default="finished", init=False)
    notes: list[str] = attrs.field(factory=list, init=False)
    attachments: dict[str, bytes] = attrs.field(factory=dict, init=False)
    preparation_seconds: float = attrs.field(default=0.0, init=False)
    _started: float = attrs.field(factory=time.perf_counter, init=False)

    @property
    def seconds(self) -> float:
        """Time spent solving, which leaves out imports and kernels."""
        return time.perf_counter() - self._started - self.preparation_seconds

    def should_stop(self) -> bool:
        """Whether to give up now. A true reply marks the result as unfinished."""
        if self.time_limit is not None and self.seconds > self.time_limit:
            self.stopped = "time-limit"
        return self.stopped != "finished"

    def progress(self, line: str) -> None:
        """Replace the line that tells the user how the work is going."""
        if self.on_progress:
            self.on_progress(line)

    def note(self, text: str) -> None:
        """Add a remark to the result."""
        self.notes.append(text)

    def attach(self, file_name: str, content: bytes) -> None:
        """Add a file to those that are saved with the result."""
        self.attachments[file_name] = content

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Keep imports and the loading of kernels off the clock."""
        started = time.perf_counter()
        try:
            yield
        finally:
            self.preparation_seconds += time.perf_counter() - started
