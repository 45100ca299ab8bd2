"""Whole commands in a fresh process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from .data import mixture


def run_command(*arguments, cache=None):
    environment = os.environ if cache is None else {**os.environ, "NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-m", "peakwise", *map(str, arguments)]
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)


class Command:
    number = 1
    repeat = 3
    warmup_time = 0
    timeout = 300

    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        source = Path(self.folder.name, "points.csv")
        np.savetxt(source, mixture(1000, 2)[0], delimiter=",", header="x,y", comments="")
        self.cluster = ("cluster", source, "-o", source.with_name("labelled.csv"))
        run_command(*self.cluster)

    def teardown(self):
        self.folder.cleanup()

    def time_help(self):
        run_command("--help")

    def time_warm_cache(self):
        run_command(*self.cluster)

    def time_empty_cache(self):
        with tempfile.TemporaryDirectory() as cache:
            run_command(*self.cluster, cache=cache)
