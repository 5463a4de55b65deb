"""plica by name under JAX's transformations. Its results in PyTorch are the reference."""

import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose

import plica
from arrays import assert_same_bits
from entries import PUBLIC, arguments_of, public_call
from operators import CALLS
from plica._catalogue import FUNCTIONS
from processes import python

pytestmark = pytest.mark.usefixtures("jax_in_float64")
ALL_CALLS = CALLS | {"segsum": ((2, 3), lambda x: 2 ** plica.segsum(x), None)}


def sample(*shape):
    return np.random.default_rng(0).uniform(0.5, 1.5, shape)


@pytest.mark.parametrize("name", ALL_CALLS)
def test_each_kind_of_operator_under_each_transformation(jax_device, name):
    shape, call, _ = ALL_CALLS[name]
    x, batch = sample(*shape), sample(2, *shape)

    def loss(x):
        return (call(x) ** 3).sum()

    def transformed(x, batch):
        scanned = jax.lax.scan(lambda _, each: (None, call(each)), None, batch)[1]
        mapped = jax.vmap(call, -1)(jnp.moveaxis(batch, 0, -1))
        second = jax.hessian(loss)(x), jax.jacrev(jax.grad(loss))(x)
        return scanned, mapped, jax.grad(loss)(x), jax.jacfwd(loss)(x), *second

    got = jax.jit(transformed)(x, batch)
    assert got[0].devices() == {jax_device}
    values, tensor = np.stack([call(each) for each in batch]), torch.tensor(x)
    first, second = torch.func.grad(loss)(tensor), torch.func.hessian(loss)(tensor)
    for ours, right in zip(got, (values, values, first, first, second, second), strict=True):
        assert_allclose(ours, right, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("name", PUBLIC)
def test_each_function_has_its_derivatives_and_stays_on_the_device(jax_device, name):
    given = arguments_of(name, np.float64)
    arrays = [np.broadcast_to(x, (4, 3))[: 1 + i % 2].copy() for i, x in enumerate(given)]
    each = tuple(range(len(arrays)))

    def loss(*arrays):
        return (public_call(name)(*arrays) ** 2).sum()

    compiled = jax.jit(lambda *x: (jax.grad(loss, each)(*x), jax.jacfwd(loss, each)(*x)))
    tensors = [torch.tensor(x) for x in arrays]
    for got in compiled(*arrays):
        for ours, right in zip(got, torch.func.grad(loss, each)(*tensors), strict=True):
            assert_allclose(ours, right, rtol=1e-11, atol=1e-13)
    assert set(re.findall(r"custom_call @(\w+)", compiled.lower(*arrays).as_text())) == {"plica_v1"}
    if FUNCTIONS[name].iterates:
        last = {"argnums": len(arrays) - 1}
        right = torch.func.jacrev(torch.func.grad(loss, **last), **last)(*tensors)
        assert_allclose(jax.jit(jax.hessian(loss, **last))(*arrays), right, rtol=1e-10, atol=1e-13)


def test_the_gradient_of_a_summed_likelihood_is_one_pass():
    def loss(mu, theta):
        return plica.nb_log_prob(jnp.arange(6).reshape(2, 3), mu, theta, sum_over="all")

    step = jax.jit(jax.value_and_grad(loss, (0, 1)))
    assert step.lower(sample(2, 3), sample(3)).compile().as_text().count('target="plica_v1"') == 2


def test_numbers_and_weak_arrays_have_no_say_in_the_dtype():
    x = jnp.float32([2, 3])
    assert_same_bits(jax.jit(plica.lbeta)(x, 0.1), plica.lbeta(np.asarray(x), 0.1))
    assert jax.jit(lambda b: plica.lbeta(np.float32([2]), b))(x).dtype == np.float32
    assert jax.grad(plica.lgamma)(1.0) == -np.euler_gamma


def test_indices_and_refusals():
    x = jnp.ones((2, 2))
    assert isinstance(plica.tril_indices(2, 2, like=x), jax.Array)
    assert jax.jit(lambda x: plica.tril_indices(2, 2, like=x))(x).tolist() == [[0, 1, 1], [0, 0, 1]]
    assert jax.jit(plica.lgamma)(jnp.ones((0, 3))).shape == (0, 3)
    with pytest.raises(TypeError, match="cannot be written to"):
        plica.lgamma(x, out=x)
    with pytest.raises(ValueError, match="two axes"):
        jax.vmap(plica.triu)(x)
    with pytest.raises(TypeError, match="being traced"):
        jax.jit(lambda x: plica.tril(x, fill=x[0, 0]))(x)


def on_two_devices(x, *axes):
    mesh = Mesh(np.array(jax.devices("cpu")), ("cells",))
    return jax.device_put(x, NamedSharding(mesh, PartitionSpec(*axes)))


@pytest.mark.parametrize("axes", [("cells",), (None, "cells")], ids=["rows", "columns"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, _: plica.polygamma(2, x),
        lambda x, row: plica.betainc(row, 2.0, x / 2),
        lambda x, row: plica.nb_log_prob(3, x, row, sum_over="all", where=x > 0.7),
    ],
    ids=["polygamma", "betainc", "nb"],
)
def test_a_sharded_call_gathers_nothing(call, axes):
    step = jax.jit(jax.value_and_grad(lambda *x: call(*x).sum() + x[1].sum(), (0, 1)))
    x, row = sample(8, 6), sample(6)
    shared = on_two_devices(x, *axes), on_two_devices(row, *axes[1:])
    assert "all-gather" not in step.lower(*shared).compile().as_text()
    jax.tree.map(lambda *both: assert_allclose(*both, rtol=1e-13), step(*shared), step(x, row))


def test_rows_are_kept_whole_where_a_function_needs_them():
    x = sample(8, 6)
    for axes in (("cells",), (None, "cells")):
        for call in (plica.dirichlet_expectation, plica.tril, lambda x: plica.dirichlet_kl(x, 2.0)):
            assert_allclose(jax.jit(call)(on_two_devices(x, *axes)), call(x), rtol=1e-13)


@pytest.mark.skipif(not hasattr(jax, "shard_map"), reason="this JAX has no shard_map")
def test_shard_map_sums_the_gradient_of_a_shared_argument():
    x, row = on_two_devices(sample(8, 6), "cells"), sample(6)
    specs = {"in_specs": (x.sharding.spec, PartitionSpec()), "out_specs": x.sharding.spec}
    mapped = jax.shard_map(plica.lbeta, mesh=x.sharding.mesh, **specs)
    got, right = (jax.grad(lambda b, f=f: f(x, b).sum())(row) for f in (mapped, plica.lbeta))
    assert_allclose(got, right, rtol=1e-13)


def test_importing_plica_imports_no_framework():
    program = "import plica, sys; plica.lgamma([1.0]); print({'jax', 'torch'} & set(sys.modules))"
    assert python("-c", program).stdout == "set()\n"


LAYOUTS = {
    "MetadataExtension.metadata": "Metadata_Extension.metadata",
    "Metadata.traits": "Metadata.traits",
    "NewError.code": "Error_Create_Args.errc",
    "Question<void*>.answer": "Stream_Get_Args.stream",
    "Question<int>.answer": "DeviceOrdinal_Get_Args.device_ordinal",
    "Api.create_error": "Api.XLA_FFI_Error_Create",
    "Api.get_stream": "Api.XLA_FFI_Stream_Get",
    "Api.get_device": "Api.XLA_FFI_DeviceOrdinal_Get",
    "Buffer.data": "Buffer.data",
    "Buffer.sizes": "Buffer.dims",
    "List.data": "Array.data",
    "CallFrame.context": "CallFrame.ctx",
    "CallFrame.arguments.at": "CallFrame.args.args",
    "CallFrame.results.at": "CallFrame.rets.rets",
    "CallFrame.attributes.at": "CallFrame.attrs.attrs",
}


def test_the_interface_is_laid_out_as_in_jaxlib(tmp_path):
    lines = ['#include "jax/_native/abi.h"', '#include "xla/ffi/api/c_api.h"']
    for pair in LAYOUTS.items():
        ours, theirs = (each.replace(".", ", ", 1) for each in pair)
        lines.append(f"static_assert(offsetof(plica::xla::{ours}) == offsetof(XLA_FFI_{theirs}));")
    (tmp_path / "layouts.cpp").write_text("\n".join(lines))
    folders = "-I", Path(__file__).parents[3] / "python/plica", "-isystem", jax.ffi.include_dir()
    subprocess.run(
        ["c++", "-std=c++17", "-fsyntax-only", *folders, tmp_path / "layouts.cpp"], check=True
    )


def test_host_arguments_keep_their_values():
    for fill in np.float32([1e-3, 1.000002e-3]):
        assert plica.tril(jnp.ones((2, 2), "f"), fill=jnp.asarray(fill))[0, 1] == fill
    orders = jnp.array([0, 2])
    assert_allclose(
        jax.jit(lambda x: plica.polygamma(orders, x))(1.5), plica.polygamma([0, 2], 1.5)
    )
    jax.config.update("jax_enable_x64", False)
    with pytest.raises(ValueError, match="int32 cannot hold"):
        plica.poisson_log_prob(np.array([3 * 10**9]), jnp.ones(1))


@pytest.mark.skipif(not hasattr(jax, "set_mesh"), reason="this JAX has no set_mesh")
def test_gradients_on_an_explicit_mesh():
    def loss(x, weight):
        folded = plica.overlap_add(x, 2, weight=weight)
        return (plica.tril_pack(x) ** 2).sum() + (folded**2).sum() + plica.lbeta(x, weight).sum()

    step, given = jax.jit(jax.grad(loss, (0, 1))), (sample(4, 4), sample(4))
    expected = step(*given)
    with jax.set_mesh(
        jax.make_mesh((2,), ("d",), (jax.sharding.AxisType.Explicit,), devices=jax.devices("cpu"))
    ):
        got = step(jax.device_put(given[0], PartitionSpec("d")), given[1])
    jax.tree.map(assert_allclose, got, expected)


def test_strict_promotion_and_odd_batches():
    frames, weight = jnp.ones((3, 4), jnp.bfloat16), jnp.ones(4, jnp.bfloat16)

    def loss(weight):
        return plica.overlap_add(frames, 2, weight=weight).sum() + plica.lbeta(frames, weight).sum()

    expected = jax.hessian(loss)(weight)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert_same_bits(jax.hessian(loss)(weight), np.asarray(expected))
    assert jax.vmap(loss)(jnp.ones((0, 4), jnp.bfloat16)).shape == (0,)


def test_a_second_derivative_outside_the_domain_is_nan():
    hessian = jax.hessian(lambda a: plica.dirichlet_log_prob(jnp.array([0.5, 0.5]), a))
    assert np.isnan(hessian(jnp.array([-0.5, 1.0]))).all()


def test_export():
    pytest.importorskip("jax.export")  # that of JAX 0.6.0 needs a package that it does not name
    x, allowed = sample(3), [jax.export.DisabledSafetyCheck.custom_call("plica_v1")]
    exported = jax.export.export(jax.jit(plica.lgamma), disabled_checks=allowed)(x)
    assert_allclose(exported.call(x), plica.lgamma(x))
    with plica.jax.enabled():
        assert "plica_v1" not in jax.export.export(jax.jit(jax.lax.igamma))(x, x).mlir_module()
    symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), x.dtype)
    with pytest.raises(TypeError, match="symbolic shape"):
        jax.export.export(jax.jit(plica.lgamma))(symbolic)


def test_a_handler_that_xla_refuses_leaves_jax_working():
    script = """
import ctypes, jax, plica._core

@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(ctypes.POINTER(ctypes.POINTER(ctypes.c_int))))
def from_the_future(frame):
    frame[1][3][6] = 9  # the major version, in the metadata of the frame's extension

plica._core.xla_handler = lambda _: jax.ffi.pycapsule(from_the_future)
try:
    import plica.jax
except ImportError as error:
    print(error, jax.numpy.ones(2).sum())
"""
    printed = python("-c", script).stdout
    assert re.fullmatch(r"this JAX refuses plica's handlers.* 2.0\n", printed, re.DOTALL), printed
