"""Acts when a module has been imported. It imports no plica, so a worker starts quickly."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


class _AfterImport:
    def __init__(self, name: str, action: Callable[[], Any]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec: Any = next(filter(None, (each.find_spec(name, path) for each in later)), None)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_act(module: ModuleType) -> None:
                load(module)
                self._action()

            spec.loader.exec_module = load_and_act
        return spec


def after_import(name: str, action: Callable[[], Any]) -> None:
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _AfterImport(name, action))


def enable_with_each_framework(samplers: bool) -> None:
    def drop_in(framework: str) -> Any:
        return importlib.import_module(f"plica.{framework}._drop_in")

    after_import("torch", lambda: drop_in("torch").enable(distributions=True, samplers=samplers))
    after_import("jax", lambda: drop_in("jax").enable(distributions=True, samplers=samplers))
