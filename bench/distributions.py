"""Draws, CDFs and quantiles in float32, each with parameters of its own."""

import importlib
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from torch import distributions as d

import plica
from bench.measure import Contender

Row = dict[str, Contender]
Maker = Callable[[Any], Tensor]


def _sized(least: float, most: float) -> Maker:
    return lambda shape: torch.empty(shape).uniform_(math.log(least), math.log(most)).exp_()


def _trials(shape: Any) -> Tensor:
    return _sized(1, 1000)(shape).round_()


SHAPE, RATE = _sized(0.1, 30), _sized(0.01, 1000)


class Law(NamedTuple):
    parameters: tuple[Maker, ...]
    in_scipy: Callable[..., Any] | None
    in_torch: Callable[..., Any]  # a distribution
    in_numpy: Callable[..., Any] | None = None  # from a generator, also CuPy's
    in_jax: Callable[..., Any] | None = None  # from jax.random and a key


def _shares(rng: Any, alpha: Any) -> Any:
    gammas = rng.standard_gamma(alpha)
    return gammas / gammas.sum(-1, keepdims=True)


LAWS = {
    "gamma": Law(
        (SHAPE,),
        stats.gamma,
        lambda a: d.Gamma(a, 1.0),
        lambda rng, a: rng.standard_gamma(a, dtype=a.dtype),
        lambda r, *own: r.gamma(*own),
    ),
    "beta": Law(
        (SHAPE, SHAPE),
        stats.beta,
        d.Beta,
        lambda rng, a, b: rng.beta(a.astype("f8"), b.astype("f8")),  # CuPy would misread float32
        lambda r, *own: r.beta(*own),
    ),
    "dirichlet": Law((SHAPE,), None, d.Dirichlet, _shares, lambda r, *own: r.dirichlet(*own)),
    "student_t": Law((SHAPE,), stats.t, d.StudentT),
    "poisson": Law(
        (RATE,),
        stats.poisson,
        d.Poisson,
        lambda rng, rate: rng.poisson(rate),
        lambda r, *own: r.poisson(*own),
    ),
    "binomial": Law(
        (_trials, torch.rand),
        stats.binom,
        d.Binomial,
        lambda rng, n, p: rng.binomial(n.astype("i8"), p),
        lambda r, *own: r.binomial(*own),
    ),
    "nb": Law(
        (RATE, SHAPE),
        lambda mu, theta: stats.nbinom(theta, theta / (theta + mu)),
        lambda mu, theta: d.NegativeBinomial(theta, logits=(mu / theta).log()),
        lambda rng, mu, theta: rng.poisson(rng.standard_gamma(theta) * (mu / theta)),
    ),
}


def check_draws(name: str, draws: Tensor, given: list[Any]) -> None:
    """Their mean, within five standard errors."""
    law = LAWS[name].in_torch(*(torch.as_tensor(x).detach().double() for x in given))
    kept = draws.isfinite()  # a 16-bit count may overflow
    excess = (draws.detach().double() - law.mean).where(kept, 0).sum()
    spread = law.variance.expand_as(draws).sum().sqrt()
    assert abs(excess) < 5 * spread + torch.finfo(draws.dtype).eps * law.mean.expand_as(draws).sum()


def _draws(name: str, count: int | None, backward: bool, device: str, peers: list[str]) -> Row:
    law, gpu, ours = LAWS[name], device != "cpu", getattr(plica, f"{name}_sample")
    d.Distribution.set_default_validate_args(False)
    with torch.device(device):
        shape = (count,) if count else ((2**24 if gpu else 2**20) // 32, 32)
        given = [each(shape).requires_grad_(backward) for each in law.parameters]
    check_draws(name, ours(*given), given)
    if backward:
        grad = torch.ones_like(given[0])
        steps = {"plica": ours, "torch": lambda *own: law.in_torch(*own).rsample()}
        return {
            who: Contender(lambda f=f: torch.autograd.grad(f(*given), given, grad), gpu)
            for who, f in steps.items()
        }
    found = {
        "plica": Contender(partial(ours, *given), gpu),
        "torch": Contender(law.in_torch(*given).sample, gpu),
    }
    if law.in_numpy and not count and (not gpu or "cupy" in peers):
        module = importlib.import_module("cupy" if gpu else "numpy")
        call = partial(law.in_numpy, module.random.default_rng(0), *map(module.from_dlpack, given))
        found[module.__name__] = Contender(call, gpu)
    if law.in_jax and not count and gpu and "jax" in peers:  # on the CPU it takes minutes
        jax = importlib.import_module("jax")
        compiled = jax.jit(partial(law.in_jax, jax.random))
        found["jax"] = Contender(
            partial(compiled, jax.random.key(0), *map(jax.dlpack.from_dlpack, given)), False
        )
    return found


def draw_rows(device: str, peers: list[str]) -> dict[str, Callable[[], Row]]:
    found = {
        name: partial(_draws, name, None, False, device, peers)
        for name in LAWS
        if name != "student_t"
    }
    found |= {
        f"{name} with gradients": partial(_draws, name, None, True, device, peers)
        for name in ("gamma", "beta")
    }
    return {**found, "16 gammas": partial(_draws, "gamma", 16, False, device, peers)}


def _beneath(name: str, kind: str, first: Tensor, given: list[Tensor]) -> Callable[[], Any]:
    """The incomplete function on the same work, or for a count's quantile its CDF."""
    if kind == "quantile" and name in ("poisson", "binomial", "nb"):
        counts = getattr(plica, f"{name}_quantile")(first, *given)
        return partial(getattr(plica, f"{name}_cdf"), counts, *given)
    a, b, is_cdf = given[0], given[-1], kind == "cdf"
    arguments = {
        "gamma": lambda: (a, first),
        "beta": lambda: (a, b, first),
        "student_t": lambda: (0.5, a / 2, 1 / (1 + a / first**2) if is_cdf else abs(2 * first - 1)),
        "poisson": lambda: (first + 1, a),
        "binomial": lambda: (first + 1, (a - first).clamp(min=1), b),
        "nb": lambda: (first + 1, b, a / (a + b)),
    }[name]()
    family = "gammainc" if len(arguments) == 2 else "betainc"
    return partial(getattr(plica, family + "inv" * (not is_cdf)), *arguments)


def _cumulative(name: str, kind: str, device: str, peers: list[str]) -> Row:
    law, gpu, ours = LAWS[name], device != "cpu", getattr(plica, f"{name}_{kind}")
    with torch.device(device):
        given = [each(2**22 if gpu else 2**18) for each in law.parameters]
        first = torch.rand_like(given[0])
    first = getattr(plica, f"{name}_quantile")(first, *given) if kind == "cdf" else first

    def in_scipy(count: int | None) -> Callable[[], Any]:
        x, *parameters = (each[:count].cpu().double().numpy() for each in (first, *given))
        return partial(getattr(law.in_scipy(*parameters), kind.replace("quantile", "ppf")), x)

    agree = np.isclose(ours(first, *given)[:4096].cpu(), in_scipy(4096)(), 1e-5, 1e-30)
    assert agree.mean() > 0.999  # a chance may lie within a rounding of a count's CDF
    found = {
        "plica": Contender(partial(ours, first, *given), gpu),
        "beneath": Contender(_beneath(name, kind, first, given), gpu),
    }
    return found | ({"scipy": Contender(in_scipy(None), False)} if "scipy" in peers else {})


def cumulative_rows(device: str, peers: list[str]) -> dict[str, Callable[[], Row]]:
    return {
        f"{name}_{kind}": partial(_cumulative, name, kind, device, peers)
        for kind in ("cdf", "quantile")
        for name, law in LAWS.items()
        if law.in_scipy
    }
