"""Replaces attributes of a framework's classes, and puts them back."""

from collections.abc import Callable
from typing import Any

from plica._startup._plica_imports import after_import


class Patches:
    """`make` replaces what it wants to, through the Patches that it is given.

    It waits until the module called `after` has been imported, by someone else.
    """

    def __init__(self, make: Callable[["Patches"], None], after: str = "plica") -> None:
        self._make = make
        self._undoing: list[Callable[[], Any]] = []
        self._is_wanted = self._is_ready = False
        after_import(after, self._get_ready)

    def _get_ready(self) -> None:
        self._is_ready = True
        if self._is_wanted:
            self.apply()

    def replace(self, kind: Any, name: str, value: Any) -> None:
        stock = vars(kind).get(name)
        self.on_undo(lambda: delattr(kind, name) if stock is None else setattr(kind, name, stock))
        setattr(kind, name, value)

    def on_undo(self, action: Callable[[], Any]) -> None:
        self._undoing.append(action)

    def apply(self) -> None:
        self._is_wanted = True
        if self._is_ready:
            self._make(self)

    def undo(self) -> None:
        self._is_wanted = False
        while self._undoing:
            self._undoing.pop()()
