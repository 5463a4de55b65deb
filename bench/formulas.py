"""Cases that PyTorch has no operator for: plica's call beside the way people write it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import plica
from bench.cases import Case
from plica._arrays import dispatch
from plica._catalogue import FUNCTIONS

Function = Callable[..., Tensor]
Maker = Callable[[str], Tensor]


@dataclass(frozen=True)
class WithGradients:
    """Forward and backward, with the first input standing in for the result's gradient."""

    function: Function

    def __call__(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        result = self.function(*inputs)
        # A model wakes autograd's own thread once a step, not once an operator.
        with torch.autograd.set_multithreading_enabled(False):
            return result, *torch.autograd.grad(result, inputs[1:], inputs[0])


def _case(
    family: str,
    name: str,
    makers: Sequence[Maker],
    plain: Function,
    ours: Function,
    share: float = 1,
) -> Case:
    def make(device: str) -> tuple[Tensor, ...]:
        return tuple(each(device) for each in makers)

    return Case(family, name, "", make, lambda x: plain(*x), (), share, lambda x: ours(*x))


def _positive(*shape: int, grad: bool = False) -> Maker:
    return lambda device: (10 ** (3 * torch.rand(shape, device=device) - 1)).requires_grad_(grad)


def _counts(*shape: int) -> Maker:
    return lambda device: (10 ** (2.3 * torch.rand(shape, device=device) - 0.8)).floor()


def _normal(*shape: int) -> Maker:
    return lambda device: torch.randn(shape, device=device)


def _nb(x: Tensor, mu: Tensor, theta: Tensor) -> Tensor:
    log_total = (theta + mu).log()
    arrangements = (x + theta).lgamma() - theta.lgamma() - (x + 1).lgamma()
    return theta * (theta.log() - log_total) + x * (mu.log() - log_total) + arrangements


def _zinb(x: Tensor, mu: Tensor, theta: Tensor, logits: Tensor) -> Tensor:
    plain = _nb(x, mu, theta)
    return torch.where(x == 0, torch.logaddexp(plain, logits), plain) - functional.softplus(logits)


def _expectation(alpha: Tensor) -> Tensor:
    return alpha.digamma() - alpha.sum(-1, True).digamma()


def _kl(a: Tensor, b: Tensor) -> Tensor:
    terms = b.lgamma() - a.lgamma() + (a - b) * _expectation(a)
    return a.sum(-1).lgamma() - b.sum(-1).lgamma() + terms.sum(-1)


def likelihoods(gpu: bool) -> list[Case]:
    full = rows, cols = (4096, 8192) if gpu else (1024, 2048)
    nb_shape = (4096, 8192)
    makers = [_counts(*nb_shape), _positive(*nb_shape, grad=True), _positive(1, 8192, grad=True)]
    found = [
        Case(
            "likelihood",
            "nb_log_prob forward and backward",
            "",
            lambda device: tuple(each(device) for each in makers),
            WithGradients(_nb),
            direct=WithGradients(plica.nb_log_prob),
        )
    ]

    def add(name: str, makers: Sequence[Maker], plain: Function) -> None:
        found.append(_case("likelihood", name, makers, plain, getattr(plica, name.split()[0])))

    for note, shape in (("(1, K)", (1, cols)), ("(K, 1)", (rows, 1))):
        add(f"nb_log_prob theta {note}", [_counts(*full), _positive(*full), _positive(*shape)], _nb)
        add(
            f"log_rising x {note}",
            [_positive(*shape), _counts(*full)],
            lambda x, k: (x + k).lgamma() - x.lgamma(),
        )
    add(
        "nb_log_prob zero-inflated",
        [_counts(*full), _positive(*full), _positive(1, cols), _normal(*full)],
        _zinb,
    )
    add("lbeta", [_positive(*full)] * 2, lambda a, b: a.lgamma() + b.lgamma() - (a + b).lgamma())
    add(
        "log_binomial",
        [lambda device: _counts(*full)(device) + 32, _counts(*full)],
        lambda n, k: (n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma(),
    )
    for length in (8, 100, 8192):
        alpha = _positive(rows * cols // length, length)
        add(f"dirichlet_expectation K={length}", [alpha], _expectation)
        add(f"dirichlet_kl K={length}", [alpha] * 2, _kl)
    return found


def _patches(x: Tensor, kernel: Sequence[int], stride: Sequence[int]) -> Tensor:
    for axis, (size, step) in enumerate(zip(kernel, stride, strict=True)):
        x = x.unfold(2 + axis, size, step)
    return x.movedim(1, 1 + len(kernel)).flatten(1, len(kernel)).contiguous()


def _add_tiles(tiles: Tensor, side: int, step: int) -> Tensor:
    """With no fold for volumes, people add the tiles in a loop."""
    size = tiles.shape[-1]
    volume = tiles.new_zeros(len(tiles), tiles.shape[2], side, side, side)
    starts = range(0, side - size + 1, step)
    for i, (z, y, x) in enumerate((z, y, x) for z in starts for y in starts for x in starts):
        volume[..., z : z + size, y : y + size, x : x + size] += tiles[:, i]
    return volume


def _weighted_mean(columns: Tensor, weight: Tensor) -> Tensor:
    weights = weight.flatten()[:, None]
    total = functional.fold(columns * weights.repeat(3, 1), 1024, 64, stride=32)
    return total / functional.fold(weights.expand(-1, columns.shape[-1]), 1024, 64, stride=32)


def plain_segsum(x: Tensor) -> Tensor:
    below = torch.ones(x.shape[-1], x.shape[-1], dtype=torch.bool, device=x.device).tril
    terms = x[..., None].expand(*x.shape, x.shape[-1]).masked_fill(~below(-1), 0)
    return terms.cumsum(-2).masked_fill(~below(), -math.inf)


def _causal(scores: Tensor) -> Tensor:
    above = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
    return scores.masked_fill(above, -math.inf)


def _pack(x: Tensor, diagonal: int = -1) -> Tensor:
    rows, cols = torch.tril_indices(*x.shape[1:], diagonal, device=x.device)
    return x[:, rows, cols]


def _unpack(v: Tensor, side: int = 27, diagonal: int = -1) -> Tensor:
    rows, cols = torch.tril_indices(side, side, diagonal, device=v.device)
    x = v.new_zeros(len(v), side, side)
    x[:, rows, cols] = v
    return x


def lists(side: int, elements: int) -> list[Case]:
    """Packing, unpacking and segsum, of matrices of that side."""
    count, listed = max(elements // side**2, 1), side * (side + 1) // 2
    pack, share = partial(_pack, diagonal=0), 2 * listed / (listed + side**2)
    unpacks = (partial(_unpack, side=side, diagonal=0), lambda v: plica.tril_unpack(v, side, side))
    table: list[Any] = [
        ("tril_pack", [_normal(count, side, side)], pack, plica.tril_pack, share),
        ("tril_unpack", [_normal(count, listed)], *unpacks),
        ("segsum", [_normal(count, side)], plain_segsum, plica.segsum),
    ]
    return [_case("list", f"{name} {(count, side, side)}", *rest) for name, *rest in table]


def filter_of(batch: int) -> Case:
    def plain(x: Tensor, weights: Tensor) -> Tensor:
        columns = functional.unfold(x, 3, padding=1).view(batch, 16, 9, 128, 128)
        return (columns * weights).sum(2)

    makers = [_normal(batch, 16, 128, 128), _normal(batch, 1, 9, 128, 128)]
    return _case(
        "window",
        "local_filter",
        makers,
        plain,
        partial(plica.local_filter, kernel_size=3, padding=1),
    )


def entries(rows: int, note: str) -> list[Case]:
    """Each entry of the catalogue, near its example. The peer is plica itself, in float64."""

    def near(centre: float) -> Maker:
        return lambda device: (centre or 1) * (0.8 + 0.4 * torch.rand(rows, 128, device=device))

    def case(function: Any) -> Case:
        def ours(*arrays: Tensor) -> Any:
            return dispatch.apply(
                function.name,
                (*arrays, 3 if function.takes_order else 0 if function.takes_tail else -1),
                None,
            )

        makers = [near(each) for each in function.example[0][:: 1 + function.has_axis]]
        name = f"{function.name} {note}"
        return _case("entry", name, makers, lambda *x: ours(*map(Tensor.double, x)), ours)

    return [case(each) for name, each in FUNCTIONS.items() if not name.startswith("_")]


def extensions(gpu: bool) -> list[Case]:
    """The windows and triangles beyond PyTorch's."""
    more = 16 if gpu else 1
    cube, half, tubelet = (32,) * 3, (16,) * 3, (2, 16, 16)
    table: list[tuple[str, list[Maker], Function, Function, Any]] = [
        (
            "unfold volume tiles",
            [_normal(more, 1, 128, 128, 128)],
            lambda x: _patches(x, cube, half),
            lambda x: plica.unfold(x, cube, stride=16, layout="patches"),
            1,
        ),
        (
            "fold volume tiles",
            [_normal(more, 343, 1, *cube)],
            lambda x: _add_tiles(x, 128, 16),
            lambda x: plica.fold(x, 128, cube, stride=16, layout="patches"),
            1,
        ),
        (
            "unfold tubelets",
            [_normal(2 * more, 3, 16, 224, 224)],
            lambda x: _patches(x, tubelet, tubelet),
            lambda x: plica.unfold(x, tubelet, stride=tubelet, layout="patches"),
            1,
        ),
        (
            "unfold patches layout",
            [_normal(32 * more, 3, 224, 224)],
            lambda x: _patches(x, half[:2], half[:2]),
            lambda x: plica.unfold(x, 16, stride=16, layout="patches"),
            1,
        ),
        (
            "unfold reflected",
            [_normal(8 * more, 64, 56, 56)],
            lambda x: functional.unfold(functional.pad(x, [1] * 4, "reflect"), 3),
            lambda x: plica.unfold(x, 3, padding=1, padding_mode="reflect"),
            1,
        ),
        (
            "fold weighted mean",
            [_normal(2 * more, 3 * 64 * 64, 31 * 31), _positive(64, 64)],
            _weighted_mean,
            lambda x, weight: plica.fold(x, 1024, 64, stride=32, reduce="mean", weight=weight),
            1,
        ),
        (
            "causal mask",
            [_normal(8 * more, 1024, 1024)],
            _causal,
            lambda x: plica.tril(x, fill=-math.inf),
            0.75,
        ),
        (
            "tril_pack 27x27",
            [_normal(8192 * more, 27, 27)],
            _pack,
            lambda x: plica.tril_pack(x, -1),
            702 / 1080,
        ),
        (
            "tril_unpack 27x27",
            [_normal(8192 * more, 351)],
            _unpack,
            lambda v: plica.tril_unpack(v, 27, 27, -1),
            1,
        ),
        ("segsum T=256", [_normal(128 * more, 256)], plain_segsum, plica.segsum, 1),
    ]
    return [_case("extension", *row) for row in table]
