"""A model's likelihood term as a whole step: the call, the sum and the backward pass."""

import importlib.util
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

import plica
from bench.measure import Contender, drop_in

Inputs = tuple[Tensor, ...]

TORCH = SimpleNamespace(
    lg=torch.lgamma, psi=torch.digamma, log=torch.log, log1p=torch.log1p, exp=torch.exp,
    where=torch.where, logaddexp=torch.logaddexp, softplus=torch.nn.functional.softplus,
)  # fmt: skip


def jax_functions() -> Any:
    import jax
    from jax import numpy as jnp
    from jax.scipy import special

    return SimpleNamespace(
        lg=special.gammaln, psi=special.digamma, log=jnp.log, log1p=jnp.log1p, exp=jnp.exp,
        where=jnp.where, logaddexp=jnp.logaddexp, softplus=jax.nn.softplus,
    )  # fmt: skip


# The plain formulas, as people write them. `f` holds a framework's functions.
def nb(f: Any, x: Any, mu: Any, theta: Any) -> Any:
    log_total = f.log(theta + mu)
    arrangements = f.lg(x + theta) - f.lg(theta) - f.lg(x + 1)
    return theta * (f.log(theta) - log_total) + x * (f.log(mu) - log_total) + arrangements


def zinb(f: Any, x: Any, mu: Any, theta: Any, logits: Any) -> Any:
    plain = nb(f, x, mu, theta)
    return f.where(x == 0, f.logaddexp(plain, logits), plain) - f.softplus(logits)


def _choose(f: Any, n: Any, k: Any) -> Any:
    return f.lg(n + 1) - f.lg(k + 1) - f.lg(n - k + 1)


def _lbeta(f: Any, a: Any, b: Any) -> Any:
    return f.lg(a) + f.lg(b) - f.lg(a + b)


def poisson(f: Any, x: Any, rate: Any) -> Any:
    return x * f.log(rate) - rate - f.lg(x + 1)


def binomial(f: Any, k: Any, n: Any, p: Any) -> Any:
    return _choose(f, n, k) + k * f.log(p) + (n - k) * f.log1p(-p)


def beta_binomial(f: Any, k: Any, n: Any, a: Any, b: Any) -> Any:
    return _choose(f, n, k) + _lbeta(f, a + k, b + n - k) - _lbeta(f, a, b)


def gamma(f: Any, x: Any, a: Any, rate: Any) -> Any:
    return a * f.log(rate) + (a - 1) * f.log(x) - rate * x - f.lg(a)


def beta(f: Any, x: Any, a: Any, b: Any) -> Any:
    return (a - 1) * f.log(x) + (b - 1) * f.log1p(-x) - _lbeta(f, a, b)


def student(f: Any, x: Any, df: Any, loc: Any, scale: Any) -> Any:
    peak = f.lg((df + 1) / 2) - f.lg(df / 2) - f.log(df * math.pi) / 2 - f.log(scale)
    return peak - (df + 1) / 2 * f.log1p(((x - loc) / scale) ** 2 / df)


def _expectation(f: Any, alpha: Any) -> Any:
    return f.psi(alpha) - f.psi(alpha.sum(-1)[..., None])


def _kl(f: Any, a: Any, b: Any) -> Any:
    terms = f.lg(b) - f.lg(a) + (a - b) * _expectation(f, a)
    return f.lg(a.sum(-1)) - f.lg(b.sum(-1)) + terms.sum(-1)


def _multinomial(f: Any, x: Any, alpha: Any) -> Any:
    n, total = x.sum(-1), alpha.sum(-1)
    each = f.lg(alpha + x) - f.lg(alpha) - f.lg(x + 1)
    return each.sum(-1) + f.lg(n + 1) + f.lg(total) - f.lg(total + n)


@dataclass(frozen=True)
class Step:
    name: str
    make: Callable[[], Inputs]
    plain: Callable[..., Any]
    fused: Callable[..., Tensor]  # it takes sum_over
    data: int = 1  # how many of the first inputs get no gradient
    held_as: Callable[[Tensor], Tensor] = lambda x: x  # how plica gets the first input


def single_cell(cells: int, genes: int, least: int = 0) -> Inputs:
    mu = torch.randn(cells, genes).mul(1.5).sub(3).exp()
    return torch.poisson(mu) + least, mu, torch.empty(genes).uniform_(0.1, 10)


def _negative_binomials(shape: tuple[int, int]) -> Iterator[Step]:
    size = "x".join(map(str, shape))
    make = partial(single_cell, *shape)
    usual = Step(f"nb {size}", make, nb, plica.nb_log_prob)
    yield usual
    yield Step(
        f"nb {size} log_mu",
        lambda: (lambda x, mu, theta: (x, mu.log(), theta))(*make()),
        lambda f, x, log_mu, theta: nb(f, x, f.exp(log_mu), theta),
        lambda x, log_mu, theta, **sums: plica.nb_log_prob(x, log_mu=log_mu, theta=theta, **sums),
    )
    yield Step(
        f"nb {size} zero-inflated", lambda: (*make(), torch.randn(shape)), zinb, plica.nb_log_prob
    )
    yield replace(usual, name=f"nb {size} no zeros", make=partial(make, least=1))
    yield replace(usual, name=f"nb {size} int32", held_as=Tensor.int)
    yield replace(usual, name=f"nb {size} CSR", held_as=Tensor.to_sparse_csr)


def _others(shape: tuple[int, int]) -> Iterator[Step]:
    """Each outcome is drawn from its distribution, and each has parameters of its own."""
    d = torch.distributions

    def positive(*size: int) -> Tensor:
        return 10 ** torch.empty(size or shape).uniform_(-0.3, 1.5)

    def drawn(kind: Any, *parameters: Tensor) -> Inputs:
        return kind(*parameters).sample(), *parameters

    def trials(p: Tensor) -> Inputs:
        n = torch.randint(1, 100, shape).float()
        return torch.binomial(n, p), n

    def successes() -> Inputs:
        p = torch.empty(shape).uniform_(0.02, 0.98)
        return *trials(p), p

    def shares() -> Inputs:
        x, a, b = drawn(d.Beta, positive(), positive())
        return x.clamp(1e-6, 1 - 1e-6), a, b

    def spread_successes() -> Inputs:
        p, a, b = shares()
        return *trials(p), a, b

    yield Step("poisson", lambda: drawn(d.Poisson, positive()), poisson, plica.poisson_log_prob)
    yield Step("binomial", successes, binomial, plica.binomial_log_prob, data=2)
    yield Step(
        "beta_binomial", spread_successes, beta_binomial, plica.beta_binomial_log_prob, data=2
    )
    yield Step("gamma", lambda: drawn(d.Gamma, positive(), positive()), gamma, plica.gamma_log_prob)
    yield Step("beta", shares, beta, plica.beta_log_prob)
    yield Step(
        "student_t",
        lambda: drawn(d.StudentT, positive() + 1, torch.randn(shape), positive()),
        student,
        plica.student_t_log_prob,
    )
    rows = math.prod(shape) // 128, 128
    yield Step(
        "dirichlet K=128",
        lambda: drawn(d.Dirichlet, positive(*rows)),
        lambda f, x, alpha: ((alpha - 1) * f.log(x) - f.lg(alpha)).sum(-1) + f.lg(alpha.sum(-1)),
        plica.dirichlet_log_prob,
    )
    yield Step(
        "dirichlet_multinomial K=128",
        lambda: (lambda alpha: (torch.poisson(alpha), alpha))(positive(*rows)),
        _multinomial,
        plica.dirichlet_multinomial_log_prob,
    )

    def expectation(alpha: Tensor, sum_over: str) -> Any:
        return plica.dirichlet_expectation(alpha).sum()

    for size in ((128, 100), (50, 5000)):
        note = "x".join(map(str, size))
        pair = partial(lambda size: (positive(*size), positive(*size)), size)
        yield Step(f"dirichlet_kl {note}", pair, _kl, plica.dirichlet_kl, data=0)
        one = partial(lambda size: (positive(*size),), size)
        yield Step(f"dirichlet_expectation {note}", one, _expectation, expectation, data=0)


def with_gradients(loss: Callable[..., Tensor], inputs: Inputs, data: int) -> Callable[[], Any]:
    def step() -> Any:
        total = loss(*inputs)
        return total, *torch.autograd.grad(total, inputs[data:])

    return step


def _check(step: Step, inputs: Inputs, got: Inputs) -> None:
    """The plain formulas cancel, so they are the reference only in float64."""
    wide = tuple(each.detach().double().requires_grad_() for each in inputs)
    expected = with_gradients(lambda *x: step.plain(TORCH, *x).sum(), wide, step.data)()
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-3, check_dtype=False)


def _in_jax(step: Step, inputs: Inputs) -> Callable[[], Any]:
    import jax

    functions = jax_functions()
    arrays = [jax.dlpack.from_dlpack(each.detach()) for each in inputs]
    wanted = tuple(range(step.data, len(inputs)))
    jitted = jax.jit(jax.value_and_grad(lambda *x: step.plain(functions, *x).sum(), wanted))
    return lambda: jitted(*arrays)[1][-1]


def _contenders(step: Step, device: str, peers: list[str]) -> dict[str, Contender]:
    torch.manual_seed(0)
    with torch.device(device):
        inputs = step.make()
    for each in inputs[step.data :]:
        each.requires_grad_()
    held = (step.held_as(inputs[0]), *inputs[1:])
    ours = with_gradients(partial(step.fused, sum_over="all"), held, step.data)
    _check(step, inputs, ours())

    def plain(*x: Tensor) -> Any:
        return step.plain(TORCH, *x).sum()

    # Each input is read in both passes, and each gradient written once.
    moved = sum(each.nbytes for each in (*inputs, *inputs, *inputs[step.data :]))
    source = torch.randint(2**31, (moved // 8,), dtype=torch.int32, device=device)
    gpu = device != "cpu"
    eager = with_gradients(plain, inputs, step.data)
    found = {
        "copy": Contender(source.clone, gpu),
        "plica": Contender(ours, gpu),
        "torch": Contender(eager, gpu),
        "drop-in": Contender(eager, gpu, drop_in),
        "lgamma": Contender(
            with_gradients(lambda x: x.lgamma().sum(), inputs[step.data :][:1], 0), gpu
        ),
    }
    if "compile" in peers:
        torch.compiler.reset()
        found["compile"] = Contender(
            with_gradients(torch.compile(plain, dynamic=False), inputs, step.data), gpu
        )
    if "jax" in peers and importlib.util.find_spec("jax"):
        found["jax"] = Contender(_in_jax(step, inputs), False)
    return found


def rows(device: str, peers: list[str]) -> dict[str, Callable[[], dict[str, Contender]]]:
    gpu = device != "cpu"
    steps = [
        Step("nb 128x2000", partial(single_cell, 128, 2000), nb, plica.nb_log_prob),
        *_negative_binomials((2048, 16384) if gpu else (512, 4096)),
        *_others((4096, 8192) if gpu else (1024, 2048)),
    ]
    return {step.name: partial(_contenders, step, device, peers) for step in steps}
