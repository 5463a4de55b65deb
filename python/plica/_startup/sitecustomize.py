"""`python -m plica run` puts this on its workers' path. It turns plica on with PyTorch or JAX."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_the_hidden_sitecustomize() -> None:
    others = [each for each in sys.path if each != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


# The script may also start a Python that has no plica.
if os.environ.get("PLICA_RUN_PREFIX") == sys.prefix:
    samplers = os.environ.get("PLICA_RUN_SAMPLERS") != "0"
    importlib.import_module("_plica_imports").enable_with_each_framework(samplers)
_run_the_hidden_sitecustomize()
