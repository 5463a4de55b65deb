"""`python -m plica run` puts this on its workers' path. It turns plica on with PyTorch."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any


class _AfterTorch:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != "torch":
            return None
        others = (each.find_spec(name, path) for each in sys.meta_path if each is not self)
        spec: Any = next(filter(None, others), None)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_enable(module: ModuleType) -> None:
                load(module)
                importlib.import_module("plica.torch._drop_in").enable(distributions=True)

            spec.loader.exec_module = load_and_enable
        return spec


def _run_the_hidden_sitecustomize() -> None:
    others = [each for each in sys.path if each != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


# The script may also start a Python that has no plica.
if os.environ.get("PLICA_RUN_PREFIX") == sys.prefix:
    sys.meta_path.insert(0, _AfterTorch())
_run_the_hidden_sitecustomize()
