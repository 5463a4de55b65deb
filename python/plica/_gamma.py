"""The logarithm of the gamma function, and its derivatives.

They take float16, bfloat16, float32 and float64. Integers and bools give float64, or for tensors
PyTorch's default dtype. `out` may be `x`, or a floating array of another width.
"""

from typing import SupportsIndex

from plica._arguments import integer
from plica._arrays import Array, adapter_for


def lgamma(x: Array, *, out: Array = None) -> Array:
    """The logarithm of the absolute value of the gamma function.

    >>> plica.lgamma([1, 2, 5])
    array([0.        , 0.        , 3.17805383])
    """
    return adapter_for(x).apply("lgamma", x, (), out)


def digamma(x: Array, *, out: Array = None) -> Array:
    """The derivative of lgamma.

    >>> plica.digamma([0.5, 1.0])
    array([-1.96351003, -0.57721566])
    """
    return adapter_for(x).apply("digamma", x, (), out)


def trigamma(x: Array, *, out: Array = None) -> Array:
    """The derivative of digamma.

    >>> plica.trigamma([1.0, -4.0])
    array([1.64493407,        inf])
    """
    return adapter_for(x).apply("trigamma", x, (), out)


def polygamma(n: SupportsIndex, x: Array, *, out: Array = None) -> Array:
    """The n-th derivative of digamma, for n from 0 to 256.

    >>> plica.polygamma(2, [1.0, 2.0])
    array([-2.40411381, -0.40411381])
    """
    return adapter_for(x).apply("polygamma", x, (integer("n", n),), out)
