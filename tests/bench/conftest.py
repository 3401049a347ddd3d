import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest


class Study:
    """A folder with the trial plugin and some data, and a log of what was loaded and solved."""

    def __init__(self, folder):
        self.folder, self.log = folder / "study", folder / "log"
        self.folder.mkdir()
        self.log.touch()
        shutil.copy(Path(__file__).with_name("trials.py"), self.folder)
        (self.folder / "a.txt").write_text("1 2 3")
        (self.folder / "b.txt").write_text("10 20 30 40")

    @property
    def out(self):
        return self.folder / "out"

    def config(self, solver="", bench="", problem='numbers = "a.txt"'):
        path = self.folder / "bench.toml"
        path.write_text(
            f'plugins = ["trials.py"]\n[bench]\n{bench}\n'
            f'[[bench.problems]]\nkind = "total"\nlog = "{self.log}"\n{problem}\n'
            f'[[bench.solvers]]\nname = "add"\nlog = "{self.log}"\n{solver}\n'
        )
        return path

    def solves(self):
        """The seed, process and starting time of each solve."""
        lines = [line.split() for line in self.log.read_text().splitlines()]
        return [(int(w[1]), int(w[2]), float(w[3])) for w in lines if w[0] == "solve"]

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture
def start():
    """Starts `python -m ...`, and ends whatever is still running after the test."""
    started = []

    def start(*words, **options):
        started.append(subprocess.Popen([sys.executable, "-m", *map(str, words)], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
