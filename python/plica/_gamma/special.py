"""The gamma function, its logarithm, and the derivatives of that.

They take float16, bfloat16, float32 and float64. Integers and bools give float64, or for tensors
PyTorch's default dtype. `out` may be `x`, or a floating array of another width. `dtype` sets the
result's. Where `where` is false, the result is 0, or `out` stays as it was.
"""

from typing import Any

import numpy as np

from plica._arguments import integer, is_sequence
from plica._arrays import array_api, ndarrays, ufuncs
from plica._arrays.dispatch import Array, adapter_for, apply
from plica._catalogue import FUNCTIONS
from plica._tracing import traced_whole

__all__ = ["digamma", "gamma", "gammasgn", "lgamma", "polygamma", "rgamma", "trigamma"]


def lgamma(x: Array, *, out: Array = None, where: Array = None, dtype: Any = None) -> Array:
    """The logarithm of the absolute value of the gamma function.

    >>> plica.lgamma([1, 2, 5])
    array([0.        , 0.        , 3.17805383])
    """
    return apply("lgamma", (x, -1, None, where, dtype), out)


def digamma(x: Array, *, out: Array = None, where: Array = None, dtype: Any = None) -> Array:
    """The derivative of lgamma.

    >>> plica.digamma([0.5, 1.0])
    array([-1.96351003, -0.57721566])
    """
    return apply("digamma", (x, -1, None, where, dtype), out)


def trigamma(x: Array, *, out: Array = None, where: Array = None, dtype: Any = None) -> Array:
    """The derivative of digamma.

    >>> plica.trigamma([1.0, -4.0])
    array([1.64493407,        inf])
    """
    return apply("trigamma", (x, -1, None, where, dtype), out)


@traced_whole
def polygamma(
    n: Array, x: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The n-th derivative of digamma, for n from 0 to 256. An array of orders broadcasts with `x`.

    >>> plica.polygamma(2, [1.0, 2.0])
    array([-2.40411381, -0.40411381])
    >>> plica.polygamma([0, 1], 1.0)
    array([-0.57721566,  1.64493407])
    """
    if adapter_for(n).to_host is array_api.to_host:
        n = array_api.to_host(n)
    if not is_sequence(n):
        return apply("polygamma", (x, integer("n", n), None, where, dtype), out)
    if adapter_for(x) is ndarrays.ADAPTER and adapter_for(n) is ndarrays.ADAPTER:
        return ufuncs.over_orders(FUNCTIONS["polygamma"], n, x, where, dtype, out, ndarrays.run)
    return _order_by_order(n, x, out, where, dtype)


def _order_by_order(orders: Array, x: Array, out: Array, where: Array, dtype: Any) -> Array:
    """For arrays that have no ufuncs: one masked pass for each distinct order."""
    if adapter_for(x) is ndarrays.ADAPTER:
        x = apply("_product", (x, orders * 0 + 1), None)
    if where is not None:  # so that no gradient comes back from what is left out
        x = apply("_product", (x, 1, -1, None, where), None)
    if adapter_for(orders) is ndarrays.ADAPTER:
        orders = ndarrays.as_input("n", orders)
    distinct = sorted(
        {integer("n", each) for each in np.ravel(np.array(orders.tolist(), object))}
    ) or [0]
    total: Array = 0
    for order in distinct:
        total = total + polygamma(order, x, where=orders == order, dtype=dtype)
    return apply("_product", (total, 1, -1, None, where), out)


def gamma(x: Array, *, out: Array = None, where: Array = None, dtype: Any = None) -> Array:
    """The gamma function. It is ±inf at ±0, and NaN at the negative integers.

    >>> plica.gamma([5, 0.5, -0.5])
    array([24.        ,  1.77245385, -3.5449077 ])
    """
    return apply("gamma", (x, -1, None, where, dtype), out)


def rgamma(x: Array, *, out: Array = None, where: Array = None, dtype: Any = None) -> Array:
    """1 / gamma(x). It is 0 at the poles of gamma, and has a derivative there.

    >>> plica.rgamma([3, -2])
    array([0.5, 0. ])
    """
    return apply("rgamma", (x, -1, None, where, dtype), out)


def gammasgn(x: Array, *, out: Array = None, where: Array = None, dtype: Any = None) -> Array:
    """The sign of gamma(x), which lgamma leaves out. It is NaN at the negative integers.

    >>> plica.gammasgn([2, -0.5, -1.5])
    array([ 1., -1.,  1.])
    """
    return apply("gammasgn", (x, -1, None, where, dtype), out)
