"""`finitum new-plugin`, from the command to a passing test of the installed package."""

import os
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from finitum import InputError
from finitum.cli.new_plugin import new_plugin
from finitum.scaffold import write_plugin


def python(*arguments, **options):
    words = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_package_installs_registers_and_passes_its_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        "pip install -e ./Finitum-Try.2" in CliRunner().invoke(new_plugin, "Finitum-Try.2").output
    )
    package, site = tmp_path / "Finitum-Try.2", tmp_path / "site"
    python("hatchling", "build", "--target", "wheel", cwd=package)
    (wheel,) = package.glob("dist/finitum_try_2-0.1.0-*.whl")
    with zipfile.ZipFile(wheel) as files:
        files.extractall(site)

    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    assert "most_allocations" in python("finitum", "plugins", "try-2")
    assert "5 passed" in python("pytest", "-q", cwd=package)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("two words", "cannot name a package"),
        ("../up", "cannot name a package"),
        ("2opt", "cannot name a package"),
        ("x" * 300, "cannot name a package"),
        ("json", "Python already has"),
        ("class", "Python already has"),
        ("finitum-scip", "Python already has"),
        ("branch_and_bound", "already an auction solver"),
        ("taken", "exists"),
    ],
)
def test_bad_names_write_nothing(tmp_path, name, reason):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match=reason):
        write_plugin(name, tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken"]
