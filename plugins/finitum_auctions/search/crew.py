"""Walkers that share one tree, with a result that does not depend on threads or timing."""

from __future__ import annotations

from concurrent.futures import Executor

from finitum import Context, Relaxation
from finitum.arrays import Ints
from finitum_auctions.search.haul import Haul
from finitum_auctions.search.walker import Experience, Layout, Subtree, Walker

SHIFT = 12_000_000
"""The work between two meetings, about a millisecond."""
LONGEST_SHIFT = 16 * SHIFT


class Crew:
    """Walkers work in shifts of counted work, and meet to pool finds and share out nodes."""

    def __init__(
        self,
        layout: Layout,
        relaxation: Relaxation | None,
        context: Context,
        size: int = 1,
        threads: Executor | None = None,
    ) -> None:
        self._layout, self._relaxation, self._size = layout, relaxation, size
        self.context, self._threads = context, threads
        self.leader = Walker(layout, relaxation)
        self.walkers = [self.leader]
        self._briefed = 1

    @property
    def reach(self) -> int:
        """No allocation's value is larger in magnitude."""
        return int(self.leader.exact.reach[-1] * (1 + 1e-15))

    def total(self, counter: str) -> int:
        return sum(int(walker.cursor[counter]) for walker in self.walkers)

    def set_values(self, values: Ints, experience: Experience | None) -> None:
        self.leader.set_values(values, experience)
        self.leader.cursor["skims"] = 0
        self._briefed = 1

    def explore(self, root: Subtree, haul: Haul, aim: int) -> bool:
        """Find everything that reaches both `aim` and the haul's target; false if cut short."""
        self.leader.load([root])
        busy, spent = [self.leader], 0
        while busy:
            if self.context.should_stop():
                return False
            shift = min(max(SHIFT, spent // 16), LONGEST_SHIFT)
            for walker in busy:
                walker.aim(max(aim, haul.target))
            if spent:
                busy = self._share_out(busy)
            for walker in busy:
                walker.cursor["skims"] = not haul.ties_wanted
            self._work_shift(busy, haul, shift)
            spent += shift
            busy = [walker for walker in busy if not walker.idle]
        return True

    def _share_out(self, busy: list[Walker]) -> list[Walker]:
        while len(self.walkers) < self._size:
            self.walkers.append(Walker(self._layout, self._relaxation))
        for walker in self.walkers[self._briefed :]:
            walker.set_values(self.leader.exact.values, None)
        self._briefed = self._size
        spare = [walker for walker in self.walkers if walker not in busy]
        for giver, taker in zip(busy[:], spare, strict=False):
            if subtrees := giver.give_away():
                taker.load(subtrees)
                taker.aim(giver.cursor["target"])
                taker.work.costs[:] = giver.work.costs
                busy.append(taker)
        return busy

    def _work_shift(self, busy: list[Walker], haul: Haul, shift: int) -> None:
        if len(busy) == 1:
            busy[0].walk(shift, haul.add)
            if busy[0] is not self.leader:
                self.leader.work.costs[:] = busy[0].work.costs
            return
        forks, before = [haul.fork() for _ in busy], self.leader.work.costs.copy()
        jobs = list(zip(busy, forks, strict=True))
        if self._threads:
            others = [self._threads.submit(w.walk, shift, fork.add) for w, fork in jobs[1:]]
            busy[0].walk(shift, forks[0].add)
            for other in others:
                other.result()
        else:
            for walker, fork in jobs:
                walker.walk(shift, fork.add)
        for fork in forks:
            for allocation in fork.found:
                haul.add(allocation)
        learned = before + sum(walker.work.costs - before for walker in busy)
        for walker in self.walkers:
            walker.work.costs[:] = learned
