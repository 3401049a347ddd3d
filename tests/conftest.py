import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests go to one worker, so that its kernels compile once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def shared():
    """Public data that is kept beside the checkout, and is no part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("there is no ../shared/data")
    return SHARED


@pytest.fixture
def command(tmp_path):
    """Runs `finitum` in a new process, in a scratch folder."""

    def run(*arguments, **options):
        words = [sys.executable, "-m", "finitum", *map(str, arguments)]
        return subprocess.run(
            words, capture_output=True, text=True, check=False, cwd=tmp_path, **options
        )

    return run
