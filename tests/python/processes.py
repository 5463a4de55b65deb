"""Runs Python afresh, for what shows only once in a process."""

import os
import subprocess
import sys
from pathlib import Path


def python(*arguments, **environment):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PLICA_CPU", "OMP_NUM_THREADS")}
    return subprocess.run(
        [sys.executable, *arguments],
        env=inherited | environment,
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
