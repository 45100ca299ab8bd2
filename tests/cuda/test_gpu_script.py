"""ci/gpu must not die of a typo on the rare machine that has a GPU."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.cuda.devices import require

SCRIPT = Path(__file__).parents[2] / "ci" / "gpu"


def run_script(folder, *arguments, **environment):
    command = [sys.executable, SCRIPT, "--report", folder, *arguments]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return process.returncode, (folder / "summary.txt").read_text()


def test_rehearsal(tmp_path):
    require("g++", shutil.which("g++"))

    # The tests run anyway, so it is enough that each command finds some.
    status, summary = run_script(tmp_path, "--emulated", PYTEST_ADDOPTS="--collect-only")

    assert status == 0, summary
    assert re.search(r"chunked cuBLAS.* recall (1\.0|0\.99)", summary)


def test_without_a_gpu_every_part_fails_and_is_reported(tmp_path):
    status, summary = run_script(tmp_path, "probe", "fits", CUDA_VISIBLE_DEVICES="")

    assert status == 1
    assert summary.split()[-4:] == ["probe", "FAILED", "fits", "FAILED"]
    assert "no GPU" in (tmp_path / "log.txt").read_text()
