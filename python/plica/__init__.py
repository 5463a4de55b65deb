"""Gamma, triangle and window operators for NumPy, PyTorch and CuPy arrays."""

import importlib
from types import ModuleType

from plica import _core, metal
from plica._gamma import digamma, lgamma, polygamma, trigamma
from plica._likelihood import (
    dirichlet_expectation,
    dirichlet_kl,
    lbeta,
    log_binomial,
    log_rising,
    nb_log_prob,
)
from plica._threads import get_num_threads, set_num_threads
from plica._triangle import (
    band,
    segsum,
    tril,
    tril_indices,
    tril_pack,
    tril_unpack,
    triu,
    triu_indices,
    triu_pack,
    triu_unpack,
)
from plica._window import fold, overlap_add, unfold, unfold_backward

__all__ = [
    "band",
    "digamma",
    "dirichlet_expectation",
    "dirichlet_kl",
    "fold",
    "get_num_threads",
    "lbeta",
    "lgamma",
    "log_binomial",
    "log_rising",
    "metal",
    "nb_log_prob",
    "overlap_add",
    "polygamma",
    "segsum",
    "set_num_threads",
    "trigamma",
    "tril",
    "tril_indices",
    "tril_pack",
    "tril_unpack",
    "triu",
    "triu_indices",
    "triu_pack",
    "triu_unpack",
    "unfold",
    "unfold_backward",
]

__version__: str = _core.version()

_core.instruction_set()  # refuses a bad PLICA_CPU now, not in the middle of a run


def __getattr__(name: str) -> ModuleType:
    # plica.torch imports PyTorch, so it waits until it is asked for.
    if name == "torch":
        return importlib.import_module("plica.torch")
    raise AttributeError(f"module 'plica' has no attribute {name!r}")
