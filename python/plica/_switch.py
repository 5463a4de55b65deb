"""How much of a drop-in is on, for the whole process. Any thread may change it."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(eq=False)
class _Block:
    """An open `with` block."""

    level_before: int


class Switch:
    """Level 0 is off, and each further one replaces more. `move(old, new)` does the work."""

    def __init__(self, move: Callable[[int, int], None]) -> None:
        self._move = move
        self._lock = threading.RLock()
        self._blocks: list[_Block] = []
        self.level = 0

    def set(self, level: int) -> None:
        with self._lock:
            if level != self.level:
                self._move(self.level, level)
                self.level = level

    def raise_to(self, level: int) -> None:
        with self._lock:
            self.set(max(level, self.level))

    @contextlib.contextmanager
    def at_least(self, level: int) -> Iterator[None]:
        """Where the blocks of several threads overlap, the last to end restores the level."""
        with self._lock:
            block = _Block(self.level)
            self.raise_to(level)
            self._blocks.append(block)
        try:
            yield
        finally:
            with self._lock:
                place = self._blocks.index(block)
                del self._blocks[place]
                if place < len(self._blocks):
                    self._blocks[place].level_before = block.level_before
                else:
                    self.set(block.level_before)
