"""Calls that nobody tuned for. Each is a whole step, timed beside its function's plain case."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from statistics import geometric_mean
from typing import Any

import torch
from torch import Tensor

import plica
from bench import distributions, jobs, steps
from bench.measure import Contender, median_seconds
from plica._catalogue import SAMPLERS

FLOATS = torch.float16, torch.bfloat16, torch.float32, torch.float64
TARGETS = "the targets are 1.2, 90% and 2.2"


@dataclass(frozen=True)
class Timed:
    step: Callable[[], Any]
    elements: int
    moved: int  # the least bytes, in both passes


def _log_uniform(rng: random.Random, low: int, high: int) -> int:
    return int(math.exp(rng.uniform(math.log(low), math.log(high + 1))))


def _bytes(x: Any) -> int:
    if not isinstance(x, Tensor):
        return 0
    if x.layout == torch.sparse_csr:
        return x.values().nbytes + x.col_indices().nbytes + x.crow_indices().nbytes
    return x.nbytes


def _timed(call: Callable[..., Tensor], inputs: list[Any], elements: int, others: int = 0) -> Timed:
    wanted = [each for each in inputs if getattr(each, "requires_grad", False)]
    grad = torch.rand_like(call(*inputs).detach()).add_(0.5)
    moved = 2 * (sum(map(_bytes, inputs)) + others + grad.nbytes) + sum(map(_bytes, wanted))
    return Timed(lambda: torch.autograd.grad(call(*inputs), wanted, grad), elements, moved)


def _check(ours: Any, plain: Any, inputs: list[Any], tolerance: float) -> None:
    """The value and the gradients, against the plain formula in float64."""
    wanted = [i for i, each in enumerate(inputs) if getattr(each, "requires_grad", False)]
    wide = [torch.as_tensor(x, dtype=torch.float64).detach().to_dense() for x in inputs]
    for i in wanted:
        wide[i].requires_grad_()
    found = []
    for function, given in ((ours, inputs), (plain, wide)):
        result = function(*given)
        found.append([result, *torch.autograd.grad(result.sum(), [given[i] for i in wanted])])
    for got, expected in zip(*found, strict=True):
        scale = float(expected.detach().abs().mean()) + 1
        expected = expected.where(expected.to(got.dtype).isfinite(), got)
        torch.testing.assert_close(got.double(), expected, rtol=tolerance, atol=tolerance * scale)


def _tolerance(dtype: torch.dtype) -> float:
    return max(2 * torch.finfo(dtype).eps, 1e-3)


def _positive(shape: Any) -> Tensor:
    return 10 ** torch.empty(shape).uniform_(-0.3, 1.5)


def _negative_binomial(shape: Any, theta: Tensor) -> list[Tensor]:
    return list(steps.single_cell(*shape)[:2])


def _zero_inflated(shape: Any, theta: Tensor) -> list[Tensor]:
    return [*_negative_binomial(shape, theta), torch.randn(shape)]


def _beta_binomial(shape: Any, b: Tensor) -> list[Tensor]:
    a, n = _positive(shape), torch.randint(1, 100, shape).float()
    return [torch.binomial(n, torch.distributions.Beta(a, b).sample()), n, a]


def _binomial(shape: Any, n: Tensor) -> list[Tensor]:
    p = torch.empty(shape).uniform_(0.02, 0.98)
    return [torch.binomial(n.expand(shape), p), p]


def _gamma(shape: Any, concentration: Tensor) -> list[Tensor]:
    rate = _positive(shape)
    return [torch.distributions.Gamma(concentration, rate).sample().clamp(min=1e-3), rate]


def _beta(shape: Any, b: Tensor) -> list[Tensor]:
    a = _positive(shape)
    return [torch.distributions.Beta(a, b).sample().clamp(0.01, 0.99), a]


def _student(shape: Any, df: Tensor) -> list[Tensor]:
    loc, scale = torch.randn(shape), _positive(shape)
    return [torch.distributions.StudentT(df, loc, scale).sample().clamp(-1e3, 1e3), loc, scale]


@dataclass(frozen=True)
class Likelihood:
    fused: Callable[..., Tensor]
    plain: Callable[..., Any]
    others: Callable[[Any, Tensor], list[Tensor]]  # the arguments but the shared one
    shared: int  # its place among them
    counts: int = 0  # how many of the first arguments are counts
    takes_csr: bool = False


LIKELIHOODS = {
    "nb": Likelihood(plica.nb_log_prob, steps.nb, _negative_binomial, 2, 1, takes_csr=True),
    "zinb": Likelihood(plica.nb_log_prob, steps.zinb, _zero_inflated, 2, 1, takes_csr=True),
    "poisson": Likelihood(
        plica.poisson_log_prob,
        steps.poisson,
        lambda shape, rate: [torch.poisson(rate.expand(shape))],
        1,
        1,
    ),
    "binomial": Likelihood(plica.binomial_log_prob, steps.binomial, _binomial, 1, 2),
    "beta_binomial": Likelihood(
        plica.beta_binomial_log_prob, steps.beta_binomial, _beta_binomial, 3, 2
    ),
    "gamma": Likelihood(plica.gamma_log_prob, steps.gamma, _gamma, 1),
    "beta": Likelihood(plica.beta_log_prob, steps.beta, _beta, 2),
    "student_t": Likelihood(plica.student_t_log_prob, steps.student, _student, 1),
}


def _held(x: Tensor, form: str) -> Tensor:
    forms: dict[str, Callable[[], Tensor]] = {
        "transposed": lambda: x.T.contiguous().T,
        "sliced": lambda: torch.cat([x[:, :1], x], 1)[:, 1:],
        "one row": lambda: x[0].clone(),
        "int64": x.long,
        "CSR": x.to_sparse_csr,
    }
    return forms[form]() if form in forms else x


class _Case:
    """Its defaults are the plain case, and its name lists what differs from them."""

    function: str

    def name(self) -> str:
        changed = (each.name for each in fields(self) if getattr(self, each.name) != each.default)  # type: ignore[arg-type]
        words = (f"{each}={getattr(self, each)}" for each in changed if each != "function")
        return " ".join([self.function, *words]).replace("torch.", "")


@dataclass(frozen=True)
class LikelihoodCase(_Case):
    function: str
    width: int = 4096
    dtype: torch.dtype = torch.float32
    shared: str = "column"
    sum_over: Any = "all"
    where: bool = False
    data: str = "plain"

    @staticmethod
    def drawn(rng: random.Random) -> "LikelihoodCase":
        function = rng.choice(list(LIKELIHOODS))
        own = LIKELIHOODS[function]
        # Without another parameter, a number would leave nothing to differentiate.
        shared = ["column", "row", "element", "0-d"] + ["number"] * (function != "poisson")
        data = ["plain", "transposed", "sliced"] + ["one row"] * (own.counts < 2)
        data += ["int64"] * (own.counts > 0) + ["CSR"] * own.takes_csr
        return LikelihoodCase(
            function,
            _log_uniform(rng, 3, 40_000),
            rng.choice(FLOATS),
            rng.choice(shared),
            rng.choice(["all", -1, 0, None]),
            rng.random() < 0.25,
            rng.choice(data),
        )

    def prepare(self, elements: int) -> Timed:
        own, shape = LIKELIHOODS[self.function], (elements // self.width, self.width)
        sizes = {"column": shape[1:], "row": (shape[0], 1), "element": shape}
        # A lone value is the middle one, so that the work is the plain case's.
        shared = _positive(sizes[self.shared]) if self.shared in sizes else torch.tensor(4.1)
        is_count = own.shared < own.counts
        if is_count:
            shared = shared.mul(3).round()
        inputs: list[Any] = own.others(shape, shared)
        inputs.insert(own.shared, shared)
        inputs = [
            each.to(self.dtype).requires_grad_(i >= max(own.counts, 1))
            for i, each in enumerate(inputs)
        ]
        inputs[0] = _held(inputs[0], self.data)
        if self.shared == "number":
            inputs[own.shared] = int(shared) if is_count else 4.1
        mask = torch.rand(shape) < 0.8 if self.where else None

        def plain(*x: Tensor) -> Any:
            terms = own.plain(steps.TORCH, *x)
            terms = terms if mask is None else terms.where(mask, 0)
            if self.sum_over is None:
                return terms
            return terms.sum(None if self.sum_over == "all" else self.sum_over)

        ours = partial(own.fused, sum_over=self.sum_over, where=mask)
        _check(ours, plain, inputs, _tolerance(self.dtype))
        return _timed(ours, inputs, math.prod(shape), _bytes(mask))


@dataclass(frozen=True)
class FilterCase(_Case):
    function: str
    size: tuple[int, int] = (64, 64)
    kernel: int = 5
    dilation: int = 1
    dtype: torch.dtype = torch.float32
    padding_mode: str = "zeros"
    channels_last: bool = False

    @staticmethod
    def drawn(rng: random.Random, function: str) -> "FilterCase":
        return FilterCase(
            function,
            size=(rng.randint(28, 130), rng.randint(28, 130)),
            kernel=rng.randint(3, 9),
            dilation=rng.randint(1, 3),
            dtype=rng.choice(FLOATS),
            padding_mode=rng.choice(["zeros", "reflect", "replicate", "circular"]),
            channels_last=rng.random() < 0.25,
        )

    def prepare(self, elements: int) -> Timed:
        channels, groups, span = 64, 4, self.dilation * (self.kernel - 1)
        batch = max(1, round(elements / channels / math.prod(self.size)))
        x = torch.randn(batch, channels, *self.size, dtype=self.dtype)
        if self.channels_last:
            x = x.contiguous(memory_format=torch.channels_last)
        positions = [each - span % 2 for each in self.size]
        window = {"kernel_size": self.kernel, "dilation": self.dilation, "padding": span // 2}
        if self.function == "local_filter":
            inputs = [x, torch.randn(batch, groups, self.kernel**2, *positions, dtype=self.dtype)]
            functions = plica.local_filter, jobs.plain_filter
        else:
            inputs = [torch.randn_like(x[..., : positions[0], : positions[1]]), x]
            functions, window["groups"] = (plica.local_correlation, jobs.plain_correlation), groups
        ours, plain = (
            partial(each, **window, padding_mode=self.padding_mode) for each in functions
        )
        _check(
            ours,
            plain,
            [each[:1].detach().requires_grad_() for each in inputs],
            _tolerance(self.dtype),
        )
        return _timed(ours, [each.requires_grad_() for each in inputs], x.numel())


@dataclass(frozen=True)
class DrawCase(_Case):
    function: str
    width: int = 4096
    dtype: torch.dtype = torch.float32
    last: str = "element"  # how its last parameter is held

    @staticmethod
    def drawn(rng: random.Random) -> "DrawCase":
        name = rng.choice([each for each in distributions.LAWS if each != "student_t"])
        forms = ["element", "column", "transposed", "sliced"]
        forms += ["number"] * (len(distributions.LAWS[name].parameters) > 1)
        return DrawCase(
            f"{name}_sample", _log_uniform(rng, 3, 40_000), rng.choice(FLOATS), rng.choice(forms)
        )

    def prepare(self, elements: int) -> Timed:
        name, shape = self.function.removesuffix("_sample"), (elements // self.width, self.width)
        law, ours = distributions.LAWS[name], partial(getattr(plica, self.function), shape=shape)
        *others, x = (each(shape).to(self.dtype) for each in law.parameters)
        forms = {"column": lambda: x[0].clone(), "number": lambda: float(x.median())}
        inputs = [*others, forms.get(self.last, partial(_held, x, self.last))()]
        distributions.check_draws(name, draws := ours(*inputs), inputs)
        if SAMPLERS[self.function].counts:
            return Timed(partial(ours, *inputs), draws.numel(), sum(map(_bytes, [draws, *inputs])))
        return _timed(
            ours, [x.requires_grad_() if torch.is_tensor(x) else x for x in inputs], draws.numel()
        )


Case = LikelihoodCase | FilterCase | DrawCase


def _plain_of(case: Case) -> Case:
    """A filter keeps its kernel, which sets the work for each element."""
    if isinstance(case, FilterCase):
        return FilterCase(case.function, kernel=case.kernel)
    return type(case)(case.function)


def cases(seed: int, count: int) -> Iterator[Case]:
    rng = random.Random(seed)
    filters = (
        partial(FilterCase.drawn, function=each) for each in ("local_filter", "local_correlation")
    )
    for drawn in (LikelihoodCase.drawn, *filters, DrawCase.drawn):
        yield from (drawn(rng) for _ in range(count))


def run(chosen: list[Case], device: str) -> list[dict[str, Any]]:
    elements = 2**20 if device == "cpu" else 2**25
    plain_cases: dict[Case, Timed] = {}
    rows = []
    print(f"{'slowdown':>8} {'us':>9} {'plain':>9}")
    for case in chosen:
        torch.manual_seed(0)
        with torch.device(device):
            if (key := _plain_of(case)) not in plain_cases:
                plain_cases[key] = key.prepare(elements)
            plain, own = plain_cases[key], case.prepare(elements)
        with torch.autograd.set_multithreading_enabled(False):
            times = median_seconds(
                {
                    name: Contender(each.step, device != "cpu")
                    for name, each in (("plica", own), ("plain", plain))
                }
            )
        more = max(own.elements / plain.elements, own.moved / plain.moved)
        slowdown = times["plica"] / times["plain"] / more
        family = {LikelihoodCase: "likelihoods", DrawCase: "samplers"}.get(
            type(case), case.function
        )
        rows.append({"family": family, "name": case.name(), "seconds": times, "slowdown": slowdown})
        cells = (f"{1e6 * each:9.1f}" for each in times.values())
        print(f"{slowdown:8.2f}", *cells, case.name(), flush=True)
    for family in dict.fromkeys(row["family"] for row in rows):
        found = [row["slowdown"] for row in rows if row["family"] == family]
        within = sum(each <= 1.5 for each in found) / len(found)
        print(
            f"{family}: mean {geometric_mean(found):.2f}, {within:.0%} within 1.5, "
            f"worst {max(found):.2f} ({TARGETS})"
        )
    return rows
