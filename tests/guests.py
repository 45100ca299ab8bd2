"""Runs a script in a process of its own."""

import os
import subprocess
import sys

# Root may write anywhere, so a script that is to meet a read-only folder first gives up its own privileges.
UNPRIVILEGED = """
import ctypes, os
if os.geteuid() == 0:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
"""


def run_script(script, *arguments, cwd=None, **variables):
    """What it prints. A variable of None is unset."""
    environment = {name: str(value) for name, value in (os.environ | variables).items() if value is not None}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script, *arguments]
    process = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd, timeout=1800)
    assert (process.returncode, process.stderr) == (0, ""), process.stderr
    return process.stdout


def hand_over(folder):
    """Make it read-only and, where this user may, another user's. Who may read it stays as it is."""
    for path in [folder, *folder.rglob("*")]:
        path.chmod(path.stat().st_mode & ~0o222)
        if os.geteuid() == 0:
            os.chown(path, 65534, 65534)
