"""Sums, masks, sparse counts and the gradients of broadcast arguments."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import likelihoods as lk
import plica
from arrays import BFLOAT16, assert_same_bits, rearranged, seeds

torch = pytest.importorskip("torch")

SUMMABLE = [name for name in lk.ALL if name.endswith(("log_prob", "log_mu", "logits", "kl"))]
shapes = st.lists(st.sampled_from([1, 2, 3, 8, 37]), min_size=1, max_size=4) | st.sampled_from(
    [
        [3, 700],
        [700, 3],
        [40000],
        [70, 5000],
        [20000, 2],
        [130, 260],
        [5, 40, 128],
        [2, 1030, 4],
        [90000, 3],
        [1500, 33],
        [19, 1999],
        [3, 5, 131, 130],
        [70, 9, 7, 7],
    ]
)
widths = st.sampled_from([np.float32, np.float64])


def arguments_for(name, rng, shape, dtype):
    """Valid ones, most of them broadcast. Half of the counts are 0."""
    count = len(lk.ALL[name].sample(rng, 2))
    own = [[size if rng.random() < 0.6 else 1 for size in shape] for _ in range(count)]
    own[rng.integers(count)] = shape
    arrays = [rng.uniform(0.1, 0.9, each) for each in own]
    if name.startswith(("nb", "zinb", "poisson", "binomial", "beta_binomial", "dirichlet_multi")):
        arrays[0] = rng.integers(1, 9, own[0]) * (rng.random(own[0]) < 0.5)
    if "binomial" in name:
        arrays[1] = rng.integers(8, 20, own[1])
    return [each.astype(dtype) for each in arrays]


def assert_sum_of(got, terms, axes, extra_ulps=0):
    terms = np.asarray(terms, np.longdouble)
    slack = (4 + extra_ulps) * np.spacing(abs(terms).sum(axes).astype(got.dtype))
    assert (abs(got.reshape(slack.shape) - terms.sum(axes)) <= slack).all()


@given(st.sampled_from(SUMMABLE), shapes, widths, seeds)
def test_a_sum_is_accurate_and_does_not_depend_on_the_layout(device, name, shape, dtype, rng):
    function, arguments = lk.ALL[name].call, arguments_for(name, rng, shape, dtype)
    terms = np.asarray(device.call(function, *arguments))
    axes = tuple(int(each) for each in np.flatnonzero(rng.random(terms.ndim) < 0.6))
    mask = np.asarray(rng.random([size if rng.random() < 0.7 else 1 for size in terms.shape]) < 0.8)
    keywords = {"sum_over": "all" if len(axes) == terms.ndim else axes}
    if rng.random() < 0.5:
        keywords["where"], terms = mask, np.where(mask, terms, 0)
    got = np.asarray(device.call(function, *arguments, **keywords))
    assert got.dtype == dtype
    assert_sum_of(got, terms, axes)
    others = [rearranged(rng, each) for each in arguments]
    assert_same_bits(np.asarray(device.call(function, *others, **keywords)), got)


def gradients(function, arrays, device, grad, **keywords):
    tensors = [torch.tensor(each, device=device, requires_grad=True) for each in arrays]
    result = function(*tensors, **keywords)
    grad = torch.tensor(grad, device=device).reshape(result.shape)
    return [each.cpu().numpy() for each in torch.autograd.grad(result, tensors, grad)]


@given(st.sampled_from([*SUMMABLE, "lbeta"]), shapes, widths, seeds)
def test_the_gradient_of_a_broadcast_argument_is_summed(torch_device, name, shape, dtype, rng):
    function, arguments = lk.ALL[name].call, arguments_for(name, rng, shape, dtype)
    unsummed = shape[:-1] if name in lk.ALONG_AXIS else shape
    axes = tuple(
        int(each) for each in np.flatnonzero(rng.random(len(unsummed)) < 0.5) if name != "lbeta"
    )
    grad = rng.integers(0, 3, [1 if i in axes else size for i, size in enumerate(unsummed)]).astype(
        dtype
    )
    got = gradients(function, arguments, torch_device, grad, **({"sum_over": axes} if axes else {}))
    full = [each.copy() for each in np.broadcast_arrays(*arguments)]
    terms = gradients(function, full, torch_device, np.broadcast_to(grad, unsummed).copy())
    for own, each, argument in zip(got, terms, arguments, strict=True):
        assert own.shape == argument.shape
        assert_sum_of(own, each, tuple(i for i, size in enumerate(argument.shape) if size == 1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [each for each in SUMMABLE if "nb" in each])
def test_zeros_have_the_same_gradients_by_the_shortcut(torch_device, rng, name, dtype):
    """It is taken only if the counts need no gradient."""
    function, (x, *parameters) = lk.ALL[name].call, arguments_for(name, rng, [50, 70], dtype)
    ones, counts = np.ones((50, 70), dtype), torch.tensor(x, device=torch_device)
    quick = gradients(lambda *others: function(counts, *others), parameters, torch_device, ones)
    for got, expected in zip(
        quick, gradients(function, [x, *parameters], torch_device, ones)[1:], strict=True
    ):
        np.testing.assert_allclose(
            got, expected, rtol=100 * np.finfo(dtype).eps, atol=100 * np.finfo(dtype).eps
        )


def test_a_long_sum_stays_accurate(device):
    rate = np.float32([0.1])
    got = device.call(plica.poisson_log_prob, np.zeros(30_000_001, np.uint8), rate, sum_over="all")
    assert got == pytest.approx(-30_000_001 * float(rate[0]), rel=4 * 2**-24)


def test_the_threads_do_not_change_a_sum(rng):
    x, mu, theta = arguments_for("nb_log_prob", rng, [300, 5000], np.float64)
    before, found = plica.get_num_threads(), []
    for threads in (1, 2, 5):
        plica.set_num_threads(threads)
        found.append(
            [plica.nb_log_prob(x, mu, theta, sum_over=axes).tobytes() for axes in (0, 1, "all")]
        )
    plica.set_num_threads(before)
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
def test_16_bit_input_gives_a_float32_sum(device, dtype):
    got = device.call(
        plica.poisson_log_prob, np.zeros(100_001, dtype), np.ones(1, dtype), sum_over=0
    )
    assert (got.dtype, got) == (np.float32, -100_001)


def test_empty_and_infinite_sums(device):
    call = device.call
    assert call(plica.poisson_log_prob, np.ones((0, 3)), 1.0, sum_over=0).tolist() == [0, 0, 0]
    assert call(plica.poisson_log_prob, np.ones((0, 3)), 1.0, sum_over=1).shape == (0,)
    assert call(plica.poisson_log_prob, np.arange(-1.0, 5000), 1.0, sum_over=0) == -math.inf


@pytest.mark.parametrize("function", [plica.gamma_log_prob, plica.dirichlet_kl, plica.lgamma])
def test_a_mask_leaves_out_as_it_was(device, rng, function):
    count = {plica.gamma_log_prob: 3, plica.dirichlet_kl: 2}.get(function, 1)
    arguments = list(rng.uniform(1, 2, (count, 600, 5)).astype(np.float32))
    plain = device.call(function, *arguments)
    mask = rng.random(plain.shape) < 0.5
    arguments[0][~mask] = math.nan
    assert_same_bits(device.call(function, *arguments, where=mask), np.where(mask, plain, 0))
    out = device.call(function, *arguments, where=mask, out=np.full_like(plain, 7))
    assert_same_bits(out, np.where(mask, plain, 7))


@pytest.mark.parametrize("bad", [math.nan, -1])
@pytest.mark.parametrize("how", ["where", "zero gradient"])
@pytest.mark.parametrize("name", ["nb_log_prob", "dirichlet_multinomial_log_prob"])
def test_what_is_left_out_adds_nothing_to_any_derivative(torch_device, rng, name, how, bad):
    function = lk.ALL[name].call
    x = torch.tensor(rng.integers(0, 9, (4, 3)), dtype=torch.float64, device=torch_device)
    x[2, 1] = bad
    kept = torch.tensor([True, True, False, True], device=torch_device)
    mask = kept if name in lk.ALONG_AXIS else kept[:, None]

    def loss(x, *parameters):
        if len(x) == 3:
            return function(x, *parameters).sum()
        if how == "where":
            return function(x, *parameters, where=mask, sum_over="all")
        return torch.where(mask, function(x, *parameters), 0).sum()

    def derivatives(x):
        parameters = [
            x.new_tensor([1, 2, 3.5]).requires_grad_() for _ in range(1 + (name == "nb_log_prob"))
        ]
        first = torch.autograd.grad(loss(x, *parameters), parameters, create_graph=True)
        return first, torch.autograd.grad(sum(each.square().sum() for each in first), parameters)

    torch.testing.assert_close(derivatives(x), derivatives(x[kept]))


def test_double_backward_is_right_where_the_incoming_gradient_is_zero(torch_device):
    mu = torch.tensor([1.5, 2.5], dtype=torch.float64, device=torch_device, requires_grad=True)
    grad = torch.zeros_like(mu, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda mu: plica.nb_log_prob(3, mu, 2 * mu), mu, grad)


@pytest.mark.parametrize("sum_over", [0, 1, "all", None])
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float32])
@pytest.mark.parametrize("shape", [(70, 1030), (900, 3)])
def test_counts_as_anndata_holds_them(torch_device, rng, shape, dtype, sum_over):
    x = (rng.integers(1, 90, shape) * (rng.random(shape) < 0.1)).astype(dtype)
    x[5] = 0
    mu, theta = (
        torch.rand(each, device=torch_device).add(0.1).requires_grad_()
        for each in (shape, shape[1:])
    )

    def step(counts):
        total = plica.nb_log_prob(counts, mu, theta, sum_over=sum_over)
        return (
            total,
            plica.poisson_log_prob(counts, theta, sum_over=sum_over),
            *torch.autograd.grad(total.sum(), (mu, theta)),
        )

    dense = torch.tensor(x, device=torch_device)
    expected = step(dense.float())
    for counts in (dense, dense.to_sparse_csr(), sparse.csr_matrix(x), sparse.csc_array(x)):
        assert all(map(torch.equal, step(counts), expected))


def test_a_backward_pass_sorts_the_columns_too(torch_device):
    parts = (torch.tensor(each, device=torch_device) for each in ([0, 2], [0, 2], [1.0, 4.0]))
    x = torch.sparse_csr_tensor(*parts, (1, 3), check_invariants=False)
    rate = torch.ones(3, device=torch_device, requires_grad=True)
    for expected in ([0, -1, 3], [3, -1, 0]):
        total = plica.poisson_log_prob(x, rate, sum_over="all")
        assert torch.autograd.grad(total, rate)[0].tolist() == expected
        x.col_indices().copy_(x.col_indices().flip(0))


def test_a_sparse_matrix_may_be_unsorted_and_broadcast(rng):
    x = sparse.csr_matrix(([1, 2, 4], [2, 0, 2], [0, 3, 3]), (2, 3))
    rate = rng.random((4, 2, 3))
    expected = plica.poisson_log_prob([[2, 0, 5], [0, 0, 0]], rate, sum_over=(0, 2))
    assert_same_bits(plica.poisson_log_prob(x, rate, sum_over=(0, 2)), expected)
    assert x.indices.tolist() == [2, 0, 2]


@pytest.mark.measures_memory
def test_no_array_of_the_datas_size_is_made(rng):
    x = sparse.random(1000, 4000, 0.05, "csr", np.float32, rng).ceil().astype(np.int32)
    dense, theta = x.toarray(), np.ones(4000, np.float32)
    tracemalloc.start()
    for counts in (x, dense):
        plica.nb_log_prob(counts, theta, theta, sum_over=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense.nbytes / 100


def test_a_backward_pass_allocates_only_its_gradients(gpu):
    x = torch.ones(8192, 8192, device="cuda")
    theta = torch.ones(8192, device="cuda", requires_grad=True)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    plica.nb_log_prob(x, x, theta, sum_over="all").backward()
    plica.dirichlet_kl(x, theta, sum_over="all").backward()
    assert torch.cuda.max_memory_allocated() - before < x.nbytes / 8


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"sum_over": 2}, IndexError, "sum_over is 2"),
        ({"sum_over": (0, -2)}, ValueError, "each axis once"),
        ({"sum_over": "rows"}, ValueError, "sum_over is 'rows'"),
        ({"sum_over": 0.5}, TypeError, "sum_over is 0.5"),
        ({"where": np.ones(3)}, TypeError, "where has dtype float64"),
        ({"where": np.ones(4, bool)}, ValueError, "where has shape"),
        ({"dtype": np.int32}, TypeError, "dtype is int32"),
        ({"log_rate": 1.0}, TypeError, "exactly one of rate, log_rate"),
    ],
)
@pytest.mark.parametrize("ones", [np.ones, torch.ones])
def test_refusals(ones, keywords, error, words):
    with pytest.raises(error, match=words):
        plica.poisson_log_prob(ones((2, 3)), 1.0, **keywords)
