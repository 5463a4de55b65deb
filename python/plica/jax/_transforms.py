"""Derivatives and vmap, from the rules of plica/_rules.

A function's tangent is a primitive of its own, so that its transpose is the fused backward pass.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from plica._catalogue import OPERATORS, Operator
from plica._rules import dirichlet, draws, formulas, linear
from plica._rules.batching import batched
from plica.jax._abstract import Fixed, abstract_result, listed
from plica.jax._calls import OPS, primitive
from plica.jax._lowering import types_of

# It takes a call's arrays, and then a tangent for each that `moving` marks.
_tangent = Primitive("plica_tangent")


def _or_none(tangent: Any) -> Any:
    return None if type(tangent) is ad.Zero else tangent


@contextlib.contextmanager
def _with_numpys_promotion() -> Iterator[None]:
    """The rules rely on it, whatever the user has forbidden in their own code."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def _as_arrays(values: Sequence[Any]) -> list[Any]:
    """JAX hands a rule its constants as NumPy's arrays and Python's numbers."""
    return [each if ad.is_undefined_primal(each) else jnp.asarray(each) for each in values]


def _jvp_of(function: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any]) -> Any:
    moving = [i for i, each in enumerate(tangents) if _or_none(each) is not None]

    def of_moving(*own: Any) -> Any:
        given = dict(zip(moving, own, strict=True))
        return function(*(given.get(i, each) for i, each in enumerate(primals)))

    return jax.jvp(of_moving, *([each[i] for i in moving] for each in (primals, tangents)))


def _plain_row_gradients(operator: Operator, fixed: Fixed, *arrays: Any) -> list[Any]:
    function, p = operator.function, operator.named(fixed.filled(arrays))
    assert function is not None
    *inputs, grad = (jnp.asarray(x, float) for x in (*p.inputs, p.grad))
    plain = dirichlet.plain_gradients(OPS, function, p, inputs, grad)
    return [
        OPS.sum_to(plain[i], x.shape) for i, x in enumerate(p.inputs) if formulas.is_wanted(p, i)
    ]


def _change(
    operator: Operator, fixed: Fixed, primals: Sequence[Any], tangents: Sequence[Any]
) -> Any:
    name, function = operator.name, operator.function
    primals = _as_arrays(primals)
    tangents = [each if _or_none(each) is None else jnp.asarray(each) for each in tangents]
    arguments, given = fixed.filled(primals), fixed.spread(map(_or_none, tangents))
    p, t = operator.named(arguments), operator.named(given)
    if operator.sampler and operator.gives_gradients():
        if any(each is not None for each in t.inputs):
            raise draws.no_second_derivatives(operator.sampler.name)
        return OPS.apply(name, p, grad=t.grad)
    if not operator.arity:
        if getattr(t, "weight", None) is None:
            return linear.tangent(OPS, name, p, t)
        in_steps: Any = linear.RULES[name].in_steps
        return _jvp_of(
            lambda *own: in_steps(OPS, operator.named(fixed.filled(own))), primals, tangents
        )[1]
    if function and operator.gives_gradients() and function.has_axis:
        plain = functools.partial(_plain_row_gradients, operator, fixed)
        return tuple(_jvp_of(plain, primals, tangents)[1])
    if function and (name != function.name or function.order is not None):
        dtype = listed(abstract_result(name, arguments))[0].dtype
        return formulas.tangent_rule(operator)(OPS, function, p, t, dtype)
    moving = tuple(_or_none(each) is not None for each in tangents)
    own = (each for each in given if each is not None)
    return _tangent.bind(*primals, *own, name=name, fixed=fixed, moving=moving)


@_with_numpys_promotion()
def _jvp(primals: Any, tangents: Any, *, name: str, fixed: Fixed, batch_axes: int) -> Any:
    results = primitive.bind(*primals, name=name, fixed=fixed, batch_axes=batch_axes)
    sampler = OPERATORS[name].sampler
    if OPS.is_whole(results[0].dtype) or (sampler and sampler.counts):
        return results, [ad.Zero(jax.typeof(results[0]).to_tangent_aval())]
    changes = listed(_change(OPERATORS[name], fixed, primals, tangents))
    return results, [x.astype(own.dtype) for x, own in zip(changes, results, strict=True)]


@_with_numpys_promotion()
def _transpose(grads: Any, *arrays: Any, name: str, fixed: Fixed, **_: Any) -> list[Any]:
    operator, arguments = OPERATORS[name], fixed.filled(_as_arrays(arrays))
    function, p = operator.function, operator.named(arguments)
    by = next(
        each for each, x in zip(operator.names, arguments, strict=True) if ad.is_undefined_primal(x)
    )
    aval, grads = getattr(p, by).aval, _as_arrays([*map(ad.instantiate_zeros, grads)])
    wanted = range(operator.arity if operator.gives_gradients() else 0)
    own = iter(grads)
    along = [next(own) if formulas.is_wanted(p, i) else None for i in wanted]
    if function is None and by == "weight":
        raise NotImplementedError(f"plica.{name} has no transpose in its weight; use jax.vjp")
    if operator.sampler:
        found = OPS.sum_to(draws.tangent(OPS, operator.sampler, p, along), aval.shape)
    elif function is None:
        found = linear.gradient(OPS, name, by, grads[0], aval.shape, p)
    elif operator.gives_gradients():
        found = formulas.directional(OPS, function, p, along, aval.dtype)
    else:
        found = formulas.derivative(OPS, function, p, grads[0], *formulas.indices(p.orders))
        found = OPS.sum_to(found, aval.shape)
    if getattr(aval.sharding.mesh, "explicit_axes", None):
        found = jax.lax.full_like(found, 0, sharding=aval.sharding) + found
    return [found.astype(aval.dtype) if ad.is_undefined_primal(each) else None for each in arrays]


def _batch(arrays: Any, axes: Any, *, name: str, fixed: Fixed, **_: Any) -> Any:
    arrays = _as_arrays(arrays)
    pairs = list(zip(arrays, axes, strict=True))
    count = next(x.shape[axis] for x, axis in pairs if axis is not None)
    shapes = (x.shape if axis is None else formulas.without(x.shape, axis) for x, axis in pairs)
    samples = map(jax.ShapeDtypeStruct, shapes, (x.dtype for x in arrays))
    sample = abstract_result(name, fixed.filled(samples))
    found = batched(OPS, OPERATORS[name], count, fixed.spread(axes), fixed.filled(arrays), sample)
    return listed(found), [0] * len(listed(found))


@_with_numpys_promotion()
def _tangent_in_steps(*arrays: Any, name: str, fixed: Fixed, moving: tuple[bool, ...]) -> Any:
    arguments, own = fixed.filled(_as_arrays(arrays)), iter(_as_arrays(arrays[len(moving) :]))
    operator, given = OPERATORS[name], fixed.spread(next(own) if each else None for each in moving)
    p, dtype = operator.named(arguments), abstract_result(name, arguments).dtype
    if operator.function is None:
        return draws.tangent(OPS, draws.sampler_of(name), p, given).astype(dtype)
    return formulas.directional(OPS, operator.function, p, given, dtype).astype(dtype)


def _tangent_transpose(grad: Any, *arrays: Any, name: str, fixed: Fixed, moving: Any) -> list[Any]:
    operator, own = OPERATORS[name], iter(arrays[len(moving) :])
    needed = [*map(bool, fixed.spread(x and ad.is_undefined_primal(next(own)) for x in moving))]
    grad, p = (
        jnp.asarray(ad.instantiate_zeros(grad)),
        operator.named(fixed.filled(_as_arrays(arrays))),
    )
    if operator.function is None:
        found = draws.gradients(OPS, draws.sampler_of(name), p, grad, needed)
    else:
        found = formulas.gradients(OPS, operator.function, p, grad, needed)
    return [None] * len(moving) + [found[i] for i, each in enumerate(fixed.spread(moving)) if each]


def _in_steps(parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.partial(_tangent_in_steps, **parameters)


ad.primitive_jvps[primitive] = _jvp
ad.primitive_transposes[primitive] = _transpose
batching.primitive_batchers[primitive] = _batch

_tangent.def_abstract_eval(lambda *avals, moving, **own: types_of(*avals[: len(moving)], **own)[0])
_tangent.def_impl(_tangent_in_steps)
mlir.register_lowering(_tangent, mlir.lower_fun(_tangent_in_steps, multiple_results=False))
ad.primitive_jvps[_tangent] = lambda *given, **own: _jvp_of(_in_steps(own), *given)
ad.primitive_transposes[_tangent] = _tangent_transpose
batching.primitive_batchers[_tangent] = lambda arrays, axes, **own: (
    jax.vmap(_in_steps(own), tuple(axes))(*arrays),
    0,
)
