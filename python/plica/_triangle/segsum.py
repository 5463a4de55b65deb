"""The sums of all segments of a sequence, as a triangle."""

import math
from collections.abc import Iterator

from plica._arrays.dispatch import Array, apply
from plica._rules.linear import EXAMPLES, PROBES, RULES, Rules
from plica._rules.samples import FLOATS, Probe, Sample, example, probe
from plica._tracing import traced_whole

__all__ = ["segsum"]


@traced_whole
def segsum(x: Array, *, out: Array = None) -> Array:
    """From (…, T) to (…, T, T): the sum of x[j+1] to x[i] where i ≥ j, and -inf above.

    Each is a sum of its own terms, so it does not cancel. Integers become floats, as in `lgamma`.

    >>> plica.segsum([1, 2, 3])
    array([[  0., -inf, -inf],
           [  2.,   0., -inf],
           [  5.,   3.,   0.]])
    """
    return apply("segsum", (x,), out)


def _probes() -> Iterator[Probe]:
    for dtype in FLOATS:
        yield probe("segsum", x=Sample((3, 300), dtype, fill=(-0.01,)))._replace(ulps=2)
        yield probe("_segsum_backward", grad=Sample((3, 37, 37), dtype, fill=(0.25,)))


RULES["segsum"] = Rules(
    shape=lambda p, _: [*p.x.shape, p.x.shape[-1]],
    adjoint=lambda ops, grad, *_: ops.apply("_segsum_backward", grad=grad),
    tangent=lambda ops, name, p: ops.apply("tril", x=ops.apply(name, p), diagonal=0),
    gives_floats=True,
)
RULES["_segsum_backward"] = Rules(
    shape=lambda p, _: p.grad.shape[:-1],
    adjoint=lambda ops, grad, *_: ops.apply("tril", x=ops.apply("segsum", x=grad), diagonal=0),
)
EXAMPLES.append(example("segsum", [[0, -math.inf], [2, 0]], x=[1, 2]))
PROBES.append(_probes)
