"""plica's samplers behind `sample` and `rsample` of torch.distributions.

A rate, a location and a scale stay PyTorch's arithmetic, which has derivatives of any order. What
may underflow is drawn as a logarithm, so that the gradient of its log probability does not.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions

from plica._gamma import samplers
from plica._patches import Patches
from plica.torch._drop_in import devices
from plica.torch._drop_in.distributions import chance_of, parameters_of


def _wide(shape: Tensor) -> Tensor:
    """PyTorch takes one that has underflowed to 0. A log draw's gradient is about 1 / shape^2."""
    shape = shape.to(torch.promote_types(shape.dtype, torch.float32))
    return shape.clamp(min=torch.finfo(shape.dtype).tiny ** 0.4)


def _inside(logs: Any, dtype: torch.dtype, most: float) -> Any:
    """As PyTorch's, so that the log probability is finite. Autograd does not see it."""
    logs.detach().clamp_(math.log(torch.finfo(dtype).tiny) + 1e-4, most)
    return logs


def _gamma(self: Any, **options: Any) -> Any:
    dtype, rate = torch.result_type(self.concentration, self.rate), self.rate.detach()
    logs = samplers.gamma_sample(_wide(self.concentration), rate, log=True, **options)
    draws = _inside(logs, dtype, math.inf).exp().to(dtype)
    return draws / (self.rate / rate)


def _beta(self: Any, shape: list[int], **options: Any) -> Any:
    pair = torch.stack([self.concentration1, self.concentration0])
    shapes = _wide(pair).reshape(2, *[1] * (len(shape) + 1 - pair.ndim), *pair.shape[1:])
    rate = shapes.detach().amax(0)  # which keeps the logarithms small
    first, second = samplers.gamma_sample(shapes, rate, log=True, shape=[2, *shape], **options)
    most = -math.log(torch.finfo(pair.dtype).eps)
    return _inside(first - second, pair.dtype, most).sigmoid().to(pair.dtype)


def _dirichlet(self: Any, **options: Any) -> Any:
    dtype = self.concentration.dtype
    logs = samplers.dirichlet_sample(_wide(self.concentration), log=True, **options)
    gap = max(torch.finfo(dtype).eps / 2, 2 * torch.finfo(logs.dtype).eps)  # exp may err by 2 ULP
    return _inside(logs, dtype, -gap).exp().to(dtype)


def _student(self: Any, **options: Any) -> Any:
    most = torch.finfo(self.df.dtype).max ** 0.5  # about where PyTorch's end
    return self.loc + self.scale * samplers.student_t_sample(self.df, **options).clamp(-most, most)


def _poisson(self: Any, **options: Any) -> Any:
    return samplers.poisson_sample(self.rate, **options)


def _binomial(self: Any, **options: Any) -> Any:
    return samplers.binomial_sample(self.total_count, **chance_of(self), **options)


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
