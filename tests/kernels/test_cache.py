import os
import shutil
import subprocess
import sys
from pathlib import Path

import peakwise_kernels

SCRIPT = """
import numpy as np
from peakwise_kernels.cpu import graphs
labels = np.array([7, -1], np.int32)
graphs.propagate(np.array([-1, 0], np.int32), labels, 0, 2)
print(labels[1], "cached" if graphs.propagate.stats.cache_hits else "compiled")
"""


def test_cache_survives_damage_and_notices_a_change_in_any_kernel_file(tmp_path):
    package, cache = tmp_path / "peakwise_kernels", tmp_path / "cache"
    shutil.copytree(
        Path(peakwise_kernels.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )

    def run():
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, text=True
        ).strip()

    assert [run(), run()] == ["7 compiled", "7 cached"]
    next(cache.rglob("*.nbc")).write_bytes(b"damaged")
    assert [run(), run()] == ["7 compiled", "7 cached"]
    with (package / "cpu" / "vectors.py").open("a") as source:
        source.write("# changed\n")
    assert run() == "7 compiled"
