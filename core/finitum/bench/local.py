"""Running tasks on this machine."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import psutil

from finitum.bench.lane import Lane
from finitum.bench.plan import Task
from finitum.bench.records import Record

USABLE_MEMORY = 0.9


def run_locally(tasks: Sequence[Task], jobs: int, store: Callable[[Record], None]) -> None:
    """Each of `jobs` threads feeds one worker process, and stores its records as they come."""
    waiting, abandon = deque(tasks), threading.Event()
    megabytes = USABLE_MEMORY * psutil.virtual_memory().total / 1e6 / jobs

    def take() -> Task | None:
        try:
            return None if abandon.is_set() else waiting.popleft()
        except IndexError:
            return None

    def feed() -> None:
        lane = Lane(megabytes)
        try:
            while (task := take()) and (record := lane.run(task, abandon.is_set)):
                store(record)
        finally:
            lane.close()

    with ThreadPoolExecutor(jobs) as threads:
        try:
            ended, _ = wait([threads.submit(feed) for _ in range(jobs)], None, FIRST_EXCEPTION)
        finally:
            abandon.set()
    for feeder in ended:
        feeder.result()
