"""Runs Python afresh, for what shows only once in a process."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]


def python(*arguments, **environment):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PLICA_CPU", "OMP_NUM_THREADS")}
    folders = [*map(str, (TESTS / "support", TESTS / "sweeps")), inherited.get("PYTHONPATH", "")]
    inherited["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return subprocess.run(
        [sys.executable, *arguments],
        env=inherited | environment,
        cwd=TESTS,
        capture_output=True,
        text=True,
    )
