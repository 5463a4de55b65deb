"""Every function gives the same answer through every adapter."""

import inspect
import math

import array_api_strict
import dask.array as da
import jax
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from scipy import special
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import likelihoods as lk
import plica
from arrays import assert_same_bits
from entries import ELEMENTWISE, PUBLIC, arguments_of, public_call
from plica import _examples
from plica._catalogue import FUNCTIONS, OPERATORS


def through(wrap, unwrap=np.asarray, transform=lambda function: function):
    def adapter(function, arguments):
        arrays = [wrap(each) for each in arguments if isinstance(each, np.ndarray)]
        numbers = arguments[len(arrays) :]
        return unwrap(transform(lambda *given, **out: function(*given, *numbers, **out))(*arrays))

    return adapter


def with_out(function):
    return lambda *given: function(*given, out=torch.empty_like(function(*given)))


def traced(function):
    return lambda *given: make_fx(lambda given: function(*given))(given)(given)


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, dynamic=True, backend="eager")


ADAPTERS = {
    "big-endian": through(lambda x: x.astype(x.dtype.newbyteorder(">"))),
    "tensor": through(torch.tensor),
    "autograd": through(
        lambda x: torch.tensor(x, requires_grad=True), lambda x: x.detach().numpy()
    ),
    "out": through(torch.tensor, transform=with_out),
    "vmap": through(torch.tensor, transform=torch.vmap),
    "make_fx": through(torch.tensor, transform=traced),
    "compile": through(torch.tensor, transform=compiled),
    "jax": through(jax.numpy.asarray),
    "jit and vmap": through(jax.numpy.asarray, transform=lambda f: jax.jit(jax.vmap(f))),
    "array API": through(array_api_strict.asarray, np.from_dlpack),
    "pandas": through(pd.DataFrame),
    "xarray": through(lambda x: xr.DataArray(x, dims=("cell", "gene"))),
    "dask": through(lambda x: da.from_array(x, 2)),
}


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("name", [name for name in PUBLIC if "_by_" not in name or name in lk.ALL])
def test_one_answer(name, adapter):
    for dtype in (np.float32,) if adapter in ("compile", "array API") else (np.float16, np.float32):
        function, arguments = public_call(name), arguments_of(name, dtype)
        assert_same_bits(ADAPTERS[adapter](function, arguments), function(*arguments))


@pytest.mark.parametrize("name", PUBLIC)
def test_one_answer_on_a_gpu(gpu, name):
    import cupy

    function, arguments = public_call(name), arguments_of(name)
    got = through(cupy.asarray, cupy.asnumpy)(function, arguments)
    assert_same_bits(
        through(lambda x: torch.tensor(x).cuda(), lambda x: x.cpu().numpy())(function, arguments),
        got,
    )
    np.testing.assert_allclose(got, function(*arguments), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", PUBLIC)
def test_derivatives_of_two_orders(torch_device, name):
    arrays = [
        np.broadcast_to(each, (4, 3))[: 1 + i % 2]
        for i, each in enumerate(arguments_of(name, np.float64))
    ]
    tensors = [torch.tensor(each, device=torch_device, requires_grad=True) for each in arrays]
    assert torch.autograd.gradcheck(
        public_call(name), tensors, check_forward_ad=True, check_batched_grad=False
    )
    assert torch.autograd.gradgradcheck(public_call(name), tensors, check_batched_grad=False)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_a_result_keeps_the_order_of_its_axes(name):
    x, *others = (torch.tensor(each).flatten()[0] for each in arguments_of(name))
    image = x.repeat(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    others = [each.repeat(3, 1, 1) for each in others]
    function = public_call(name)
    assert function(image, *others).stride() == image.stride()
    assert function(*(each.numpy() for each in (image, *others))).strides == image.numpy().strides
    with FakeTensorMode(shape_env=torch.fx.experimental.symbolic_shapes.ShapeEnv()) as mode:
        fake = function(*(mode.from_tensor(each, static_shapes=False) for each in (image, *others)))
    assert tuple(map(int, fake.stride())) == image.stride()


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_each_behaves_as_a_ufunc(name):
    function, (x, *others) = public_call(name), arguments_of(name)
    expected, mask = function(x, *others), np.array([True, False, True])
    lazy = function(da.from_array(x, 2), *others, where=mask)
    assert isinstance(lazy, da.Array)
    assert_same_bits(lazy.compute(), np.where(mask, expected, 0))
    masked = function(np.ma.array(x, mask=x > x.mean()), *others)
    assert_same_bits(masked.compressed(), expected[x <= x.mean()])
    frame = function(pd.DataFrame(x, columns=list("abc")), *others, dtype=np.float64)
    wide = [each.astype(np.float64) if np.ndim(each) else each for each in (x, *others)]
    pd.testing.assert_frame_equal(
        frame, pd.DataFrame(function(*wide), columns=list("abc")), check_exact=True
    )
    assert_same_bits(function(x, *others, dtype=np.float64), function(*wide))
    nullable = function(pd.DataFrame(x).astype("Float32").mask(x == x[0, 0]), *others)
    assert nullable.isna().sum().sum() == 1
    assert_same_bits(nullable[1:].to_numpy(np.float32), expected[1:])


def test_labels_are_paired_by_name():
    both = xr.DataArray([[1.0, 2], [3, 4]], dims=("cell", "gene"))
    cells = xr.DataArray([5.0, 6], dims="cell")
    expected = plica.lbeta(both.values, cells.values[:, None])
    xr.testing.assert_identical(plica.lbeta(both, cells), both.copy(data=expected))
    assert_same_bits(plica.lbeta(both, cells, out=np.empty((2, 2))), expected)
    kept = plica.lbeta(both, 2, where=cells > 5, out=np.full((2, 2), 7.0))
    assert kept.tolist() == [[7, 7], plica.lbeta([3, 4], 2).tolist()]
    total = plica.poisson_log_prob(both, cells, sum_over=1)
    np.testing.assert_allclose(total, plica.poisson_log_prob(both.values, [[5], [6]]).sum(1))
    with pytest.raises(ValueError, match=r"b has the axes \('cell',\)"):
        plica.dirichlet_kl(both, cells)
    frame = pd.DataFrame(both.values, columns=["p", "q"])
    assert_same_bits(
        plica.lbeta(frame, pd.Series({"q": 6.0, "p": 5.0})).to_numpy(),
        plica.lbeta(both.values, [5, 6]),
    )
    assert plica.lbeta(frame.p, np.ones((3, 2))).shape == (3, 2)


@pytest.mark.parametrize("wrap", [pd.Series, xr.DataArray, da.from_array])
def test_a_mask_removes_nan_and_a_sum_is_not_rounded_early(wrap):
    x, kept = np.float16([1, np.nan, 3001]), np.array([True, False, True])
    for sum_over in (None, "all"):
        expected = plica.poisson_log_prob(x, 2, where=kept, sum_over=sum_over)
        got = plica.poisson_log_prob(wrap(x), 2, where=kept, sum_over=sum_over)
        np.testing.assert_allclose(np.asarray(got), expected, rtol=2e-7)


def test_a_sum_of_no_terms_ignores_what_out_held():
    out = np.full(3, np.nan)
    assert plica.poisson_log_prob(np.empty((0, 3)), 1.0, sum_over=0, out=out).tolist() == [0] * 3


@pytest.mark.parametrize("dtype", [object, "category"])
def test_numbers_that_pandas_holds_otherwise(dtype):
    series, expected = pd.Series([3, 4], ["p", "q"], dtype), plica.lgamma([3, 4])
    pd.testing.assert_series_equal(plica.lgamma(series), pd.Series(expected, ["p", "q"]))
    assert_same_bits(plica.lgamma(series.to_frame()).to_numpy()[:, 0], expected)
    assert_same_bits(plica.lbeta(xr.DataArray([1, 2]), series), plica.lbeta([1, 2], [3, 4]))
    with pytest.raises(TypeError, match="x has dtype object"):
        plica.lgamma(pd.Series(["a", "b"], dtype=dtype))
    with pytest.raises(TypeError, match="out is a Series"):
        plica.lgamma(series, out=pd.Series([0.0, 0.0]))


def test_no_nan_comes_from_what_has_no_tangent_or_is_masked():
    x, alpha = torch.tensor([0.0, 1.0]), torch.tensor([0.5, 2.0])
    along = torch.tensor([0.0, 1.0])
    assert torch.func.jvp(lambda x: plica.dirichlet_log_prob(x, alpha), (x,), (along,))[1] == 1
    total = lambda x: plica.polygamma([1, 2], x, where=x > 0).sum()  # noqa: E731
    assert torch.func.grad(total)(x)[0] == 0


def test_nullable_integers_keep_their_bits():
    frame = pd.DataFrame({"a": [2**60 + 1, 1], "b": [2, 3]}, dtype="Int64")
    assert plica.triu(frame).tolist() == [[2**60 + 1, 2], [0, 3]]


@pytest.mark.parametrize("array", [np.array, torch.tensor, jax.numpy.array, xr.DataArray])
def test_an_array_of_orders(array):
    orders, x = [[0], [3], [1]], [0.5, 7.0]
    for n in (orders, array(orders)):
        np.testing.assert_allclose(
            plica.polygamma(n, array([x] * 3) if array is not xr.DataArray else x),
            special.polygamma(orders, x),
            1e-6,
        )
    with pytest.raises(ValueError, match="n is 300"):
        plica.polygamma([1, 300], array(x))


@pytest.mark.parametrize(
    "adapter", ["tensor", "vmap", "compile", "pandas", "dask", "jax", "big-endian"]
)
@pytest.mark.parametrize(
    ("function", "arguments", "right"),
    [
        (lambda k: plica.log_binomial(20_000_001.0, k), np.float32([[2e7]]), 16.811243),
        (lambda a: plica.lbeta(a, 1e39), np.float32([[2]]), -179.60164),
        (lambda a: plica.lbeta(a, 1e5), np.float16([[2]]), -23.03),
    ],
)
def test_a_number_keeps_its_precision(adapter, function, arguments, right):
    got = ADAPTERS[adapter](function, [arguments])
    assert (got.dtype, got[0, 0]) == (arguments.dtype, arguments.dtype.type(right))


def test_a_number_is_not_rounded_to_bfloat16_under_vmap():
    k = torch.tensor([[1000]], dtype=torch.bfloat16)
    assert torch.vmap(lambda k: plica.log_binomial(1001.0, k))(k).item() == 6.90625


@pytest.mark.parametrize(
    "array",
    [lambda x: x, torch.tensor, lambda x: torch.tensor(x).to("meta")],
    ids=["numpy", "cpu", "meta"],
)
def test_one_refusal(array):
    x = array(np.ones((2, 2), np.float16))
    with pytest.raises(ValueError, match=r"fill is -1e\+09; expected a value that float16 holds"):
        plica.tril(x, fill=-1e9)
    assert plica.tril(x, fill=-math.inf).shape == (2, 2)
    with pytest.raises(TypeError, match="out has dtype int32; expected a floating one"):
        plica.lbeta(x, x, out=array(np.ones((2, 2), np.int32)))


def test_each_entry_has_a_public_function_and_a_case_in_the_check():
    assert set(FUNCTIONS) <= {each.name for each in _examples.ALL}
    for name in PUBLIC:
        public = name.partition("_by_")[0].replace("zinb", "nb")
        assert public in plica.__all__
        parameters = inspect.signature(getattr(plica, public)).parameters
        assert set(OPERATORS[name].names[: FUNCTIONS[name].arity]) <= set(parameters)


@pytest.mark.usefixtures("jax_in_float64")
@pytest.mark.parametrize(
    "function", [plica.dirichlet_log_prob, lambda x, a: plica.gamma_log_prob(x, a, 1)]
)
@pytest.mark.parametrize(
    ("array", "jvp"), [(torch.tensor, torch.func.jvp), (jax.numpy.array, jax.jvp)]
)
def test_a_tangent_has_the_result_s_precision(function, array, jvp):
    x, alpha_and_tangent = array(np.array([0.3, 0.7])), np.float16([[1e-5, 2.1], [3, 0.1]])
    got, right = (
        jvp(lambda a: function(x, a), *((array(row),) for row in each))[1]
        for each in (alpha_and_tangent, alpha_and_tangent.astype(float))
    )
    np.testing.assert_allclose(got, right, 1e-14)
