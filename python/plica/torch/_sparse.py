"""Counts in compressed sparse rows, as the kernels and torch.func need them."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from plica._arrays import library
from plica.torch import _internals

# The matrices that were clean when they were last looked at, and their versions then.
_clean = WeakTensorKeyDictionary()


def is_sparse(x: Any) -> bool:
    return isinstance(x, Tensor) and x.layout == torch.sparse_csr


def from_scipy(name: str, matrix: Any, device: torch.device) -> Tensor:
    matrix = library.compressed_rows(name, matrix)
    with warnings.catch_warnings(), _internals.without_transforms():
        warnings.simplefilter("ignore")  # PyTorch's notes on a tensor that the caller never sees
        starts, columns, values = (
            torch.as_tensor(each, device=device)
            for each in (matrix.indptr, matrix.indices, matrix.data)
        )
        return torch.sparse_csr_tensor(
            starts, columns, values, matrix.shape, check_invariants=False
        )


def is_matrix(x: Tensor) -> bool:
    with _internals.without_transforms():
        return x.ndim == 2 and not x.dense_dim()


def _has_rising_columns(x: Tensor) -> Tensor:
    """Whether each row's columns rise, and lie in the matrix."""
    starts, columns = x.crow_indices(), x.col_indices()
    rises = columns.new_ones(len(columns) + 1, dtype=torch.bool)
    torch.gt(columns[1:], columns[:-1], out=rises[1:-1])
    rises.index_fill_(0, starts.clamp(0, len(columns)).long(), True)
    least, most = columns.aminmax()
    return rises.all() & (least >= 0) & (most < x.shape[1])


def canonical(name: str, x: Tensor, is_saved: bool) -> Tensor:
    """With each row's columns in order and none twice, which PyTorch does not check.

    A matrix that `is_saved` for a backward pass is as the forward pass found it.
    """
    if is_saved and x in _clean and _clean[x] == _internals.version_of(x):
        return x
    _clean.pop(x, None)
    starts, columns, values = x.crow_indices(), x.col_indices(), x.values()
    if not len(columns):
        return x
    if not all(each.is_contiguous() for each in (starts, columns, values)):
        starts, columns, values = (each.contiguous() for each in (starts, columns, values))
        x = torch.sparse_csr_tensor(starts, columns, values, x.shape, check_invariants=False)
    if x.is_cuda and torch.cuda.is_current_stream_capturing():
        message = f"{name} has unsorted or repeated columns; expected clean CSR in a CUDA graph"
        _internals.assert_without_waiting(_has_rising_columns(x), message)
        return x
    if _has_rising_columns(x):
        if not x.is_inference():
            _clean[x] = _internals.version_of(x)
        return x
    if columns.min() < 0 or columns.max() >= x.shape[1]:
        raise ValueError(f"{name} has a column outside its shape, {tuple(x.shape)}")
    places = torch.stack([torch.repeat_interleave(starts.diff().long()), columns.long()])
    entries = torch.sparse_coo_tensor(places, values, x.shape, check_invariants=True)
    return entries.coalesce().to_sparse_csr()


class Disguised(Tensor):
    """A sparse matrix that looks strided, because torch.func can wrap nothing else.

    plica's operators get the matrix. Any other, which only vmap calls, gets it dense.
    """

    matrix: Tensor

    @classmethod
    def of(cls, matrix: Tensor) -> Tensor:
        with _internals.without_transforms():
            options = {"dtype": matrix.dtype, "device": matrix.device}
            disguised = _internals.tensor_without_values(cls, matrix.shape, **options)
        disguised.matrix = matrix
        return disguised  # type: ignore[no-any-return]

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, operator: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        if operator in (torch.ops.aten.detach.default, torch.ops.aten.alias.default):
            return cls.of(arguments[0].matrix)

        def revealed(x: Any) -> Any:
            if not isinstance(x, cls):
                return x
            return x.matrix if operator.namespace == "plica" else x.matrix.to_dense()

        return operator(*map(revealed, arguments), **(keywords or {}))
