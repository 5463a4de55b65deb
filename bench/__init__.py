"""plica beside its peers and a plain copy: `python -m bench --help`."""

import os
import sys

# Unpinned, two of OpenMP's threads can share a core for seconds, and each call then takes a tick.
if "cpu" in sys.argv:
    os.environ.setdefault("OMP_PROC_BIND", "true")
