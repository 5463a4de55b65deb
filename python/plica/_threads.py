"""The size of plica's own thread pool."""

from plica import _core
from plica._arguments import integer

__all__ = ["get_num_threads", "set_num_threads"]


def get_num_threads() -> int:
    """The number of threads that work on a NumPy array.

    It starts as the number of processors that the process may use, or OMP_NUM_THREADS if that is
    less. Tensors use PyTorch's threads instead.

    >>> plica.get_num_threads() >= 1
    True
    """
    return _core.get_num_threads()


def set_num_threads(count: int) -> None:
    """Set the number of threads that work on a NumPy array, from 1 to 1024.

    >>> before = plica.get_num_threads()
    >>> plica.set_num_threads(1)
    >>> plica.get_num_threads()
    1
    >>> plica.set_num_threads(before)
    """
    _core.set_num_threads(integer("count", count))
