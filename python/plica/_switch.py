"""How much of a drop-in is on, for the whole process. Any thread may change it."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(eq=False)
class _Block:
    """An open `with` block."""

    parts_before: int


class Switch:
    """A bit for each part that is on. `move(old, new)` does the work."""

    def __init__(self, move: Callable[[int, int], None]) -> None:
        self._move = move
        self._lock = threading.RLock()
        self._blocks: list[_Block] = []
        self.parts = 0

    def set(self, parts: int) -> None:
        with self._lock:
            if parts != self.parts:
                self._move(self.parts, parts)
                self.parts = parts

    def add(self, parts: int) -> None:
        with self._lock:
            self.set(parts | self.parts)

    @contextlib.contextmanager
    def including(self, parts: int) -> Iterator[None]:
        """Where the blocks of several threads overlap, the last to end restores what was on."""
        with self._lock:
            block = _Block(self.parts)
            self.add(parts)
            self._blocks.append(block)
        try:
            yield
        finally:
            with self._lock:
                place = self._blocks.index(block)
                del self._blocks[place]
                if place < len(self._blocks):
                    self._blocks[place].parts_before = block.parts_before
                else:
                    self.set(block.parts_before)
