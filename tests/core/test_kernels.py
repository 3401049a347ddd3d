"""The cache of compiled code."""

import os
import subprocess
import sys

KERNEL = (
    "from finitum.kernels import kernel\n{imports}\n@kernel\ndef {name}():\n    return {body}\n"
)
PROGRAM = "from outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def test_kernels_load_from_disk_until_a_helper_changes(tmp_path):
    def run():
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        words = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True).split()

    outer = KERNEL.format(imports="from inner import inner", name="outer", body="inner()")
    (tmp_path / "outer.py").write_text(outer)
    (tmp_path / "inner.py").write_text(KERNEL.format(imports="", name="inner", body=1))
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    (tmp_path / "inner.py").write_text(KERNEL.format(imports="", name="inner", body=2))
    assert run() == ["2", "0"]
