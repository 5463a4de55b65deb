"""Replaces attributes of a framework's classes, and puts them back."""

from collections.abc import Callable
from typing import Any


class Patches:
    """`make` replaces what it wants to, through the Patches that it is given."""

    def __init__(self, make: Callable[["Patches"], None]) -> None:
        self._make = make
        self._undoing: list[Callable[[], Any]] = []

    def replace(self, kind: Any, name: str, value: Any) -> None:
        stock = vars(kind).get(name)
        self.on_undo(lambda: delattr(kind, name) if stock is None else setattr(kind, name, stock))
        setattr(kind, name, value)

    def on_undo(self, action: Callable[[], Any]) -> None:
        self._undoing.append(action)

    def apply(self) -> None:
        self._make(self)

    def undo(self) -> None:
        while self._undoing:
            self._undoing.pop()()
