"""plica's samplers behind `sample` and `rsample` of torch.distributions.

A rate, a location and a scale stay PyTorch's arithmetic, which has derivatives of any order.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions

from plica._gamma import samplers
from plica._patches import Patches
from plica.torch import _internals
from plica.torch._drop_in import devices
from plica.torch._drop_in.distributions import parameters_of


def _positive(shape: Tensor) -> Tensor:
    """PyTorch takes one that has underflowed to 0."""
    return shape.clamp(min=torch.finfo(shape.dtype).tiny)


def _inside(draws: Any, has_top: bool = True) -> Any:
    """As PyTorch's, so that the log probability is finite. Autograd does not see it."""
    limits = torch.finfo(draws.dtype)
    draws.detach().clamp_min_(limits.tiny)
    if has_top:
        draws.detach().clamp_max_(1 - limits.eps / 2)
    return draws


def _gamma(self: Any, **options: Any) -> Any:
    draws = samplers.gamma_sample(_positive(self.concentration), **options)
    return _inside(draws / self.rate, has_top=False)


def _beta(self: Any, **options: Any) -> Any:
    a, b = _positive(self.concentration1), _positive(self.concentration0)
    return _inside(samplers.beta_sample(a, b, **options))


def _dirichlet(self: Any, **options: Any) -> Any:
    return _inside(samplers.dirichlet_sample(_positive(self.concentration), **options))


def _student(self: Any, **options: Any) -> Any:
    most = torch.finfo(self.df.dtype).max ** 0.5  # about where PyTorch's end
    return self.loc + self.scale * samplers.student_t_sample(self.df, **options).clamp(-most, most)


def _poisson(self: Any, **options: Any) -> Any:
    return samplers.poisson_sample(self.rate, **options)


def _binomial(self: Any, **options: Any) -> Any:
    if _internals.was_given_logits(self):
        return samplers.binomial_sample(self.total_count, logits=self.logits, **options)
    return samplers.binomial_sample(self.total_count, self.probs, **options)


def _negative_binomial(self: Any, **options: Any) -> Any:
    return samplers.nb_sample(theta=self.total_count, logits=self.logits, **options)


_SAMPLERS: dict[Any, Callable[..., Any]] = {
    distributions.Gamma: _gamma,
    distributions.Beta: _beta,
    distributions.Dirichlet: _dirichlet,
    distributions.StudentT: _student,
    distributions.Poisson: _poisson,
    distributions.Binomial: _binomial,
    distributions.NegativeBinomial: _negative_binomial,
}


def _patched(stock: Callable[..., Any], draw: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(stock)
    def method(self: Any, sample_shape: Any = (), generator: Any = None) -> Any:
        def by_stock() -> Any:
            return stock(self, sample_shape, **({"generator": generator} if generator else {}))

        parameters = list(parameters_of(self).values())
        if not all(devices.has_kernels(x) and x.is_floating_point() for x in parameters):
            return by_stock()
        shape = [*sample_shape, *self.batch_shape, *self.event_shape]
        return devices.or_stock(
            lambda: draw(self, rng=generator, shape=shape), by_stock, parameters[0].device
        )

    return method


def _patch(patches: Patches) -> None:
    for kind, draw in _SAMPLERS.items():
        name = "rsample" if kind.has_rsample else "sample"
        patches.replace(kind, name, _patched(getattr(kind, name), draw))


PATCHES = Patches(_patch)
