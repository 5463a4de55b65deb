import numpy as np
import pytest
import torch
from torch import distributions, func
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import plica
import plica.torch

CONTINUOUS = {
    "gamma": plica.gamma_sample,
    "log_gamma": lambda a, b, **own: plica.gamma_sample(a, b, log=True, **own),
    "beta": plica.beta_sample,
    "student": lambda a, b, **own: plica.student_t_sample(a + 2, b, b, **own),
    "dirichlet": lambda a, b, **own: plica.dirichlet_sample(a * b, 0, **own),
    "log_dirichlet": lambda a, b, **own: plica.dirichlet_sample(a * b, log=True, **own),
}


@pytest.fixture
def a(torch_device):
    return torch.linspace(0.4, 6, 12, dtype=torch.float64, device=torch_device).view(3, 4)


def test_a_seed_gives_numpys_draws(a):
    expected = plica.nb_sample(a.cpu().numpy(), 2, rng=5, shape=(9, 3, 4))
    found = plica.nb_sample(a.requires_grad_(), 2, rng=5, shape=(9, 3, 4))
    assert (found.dtype, found.device, found.requires_grad) == (a.dtype, a.device, False)
    np.testing.assert_array_equal(found.cpu(), expected)


def test_generators(a):
    def pair(rng):
        return torch.stack([plica.gamma_sample(a, rng=rng) for _ in range(2)])

    for seeded in (
        lambda: torch.manual_seed(1) and None,
        lambda: torch.Generator(a.device).manual_seed(1),
        lambda: np.random.default_rng(1),
    ):
        first = pair(seeded())
        assert torch.equal(first, pair(seeded()))
        assert (first[0] != first[1]).all()


def test_numbers_go_where_the_keywords_say(a):
    assert plica.beta_sample(1, 2, rng=torch.Generator(a.device), shape=3).device == a.device
    assert plica.beta_sample(1, 2, dtype=torch.float16).dtype == torch.float16
    assert type(plica.beta_sample(np.ones(3), 2, rng=torch.Generator())) is np.ndarray
    plica.dirichlet_sample(0.5, rng=3, out=a)
    np.testing.assert_array_equal(a.cpu(), plica.dirichlet_sample(0.5, rng=3, shape=(3, 4)))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_forward_and_reverse_mode_agree(a, name):
    def draw(a, b):
        return CONTINUOUS[name](a, b, rng=2, shape=(3, 4))

    b = a[0] + 1
    reverse = func.jacrev(draw, (0, 1))(a, b)
    assert all(each.abs().sum() > 0 for each in reverse)
    assert_close(func.jacfwd(draw, (0, 1))(a, b), reverse)
    assert_close(torch.autograd.functional.jacobian(draw, (a, b)), reverse)
    along = torch.autograd.functional.jvp(lambda a: draw(a, b), a, a)[1]  # by two backward passes
    assert_close(along, (reverse[0] * a).sum((2, 3)))


def test_second_derivatives_raise_only_in_the_parameters(a):
    def loss(a, factor):
        return (plica.gamma_sample(a, rng=1) * factor).square().sum()

    for hessian in func.hessian, lambda f: func.jacrev(func.grad(f)):
        with pytest.raises(NotImplementedError, match="second derivatives"):
            hessian(lambda a: loss(a, 2))(a)
    factor = a.new_tensor(2.0, requires_grad=True)
    (slope,) = torch.autograd.grad(loss(a.requires_grad_(), factor), a, create_graph=True)
    assert_close(torch.autograd.grad(slope.sum(), factor)[0], slope.sum())


def test_vmap_follows_its_randomness(a):
    alike = a[0].expand(3, 4)
    for draw in plica.gamma_sample, plica.dirichlet_sample:
        same = torch.vmap(draw, randomness="same")(alike)
        assert (same == same[0]).all()
        assert torch.vmap(draw, randomness="different")(alike).unique().numel() == 12
        with pytest.raises(RuntimeError, match="randomness"):
            torch.vmap(draw)(alike)
    nested = torch.vmap(torch.vmap(plica.gamma_sample, randomness="same"), randomness="different")
    assert nested(torch.ones_like(a)).unique().numel() == 3


def test_a_checkpoint_draws_the_same_again(a):
    def step(wrap):
        torch.manual_seed(0)
        loss = wrap(lambda a: plica.beta_sample(a, 2).square().sum(), a.requires_grad_())
        return torch.autograd.grad(loss, a)[0]

    assert torch.equal(
        step(lambda f, a: checkpoint(f, a, use_reentrant=False)), step(lambda f, a: f(a))
    )


def test_compiled_graphs_draw_afresh(a):
    def twice(a):
        return torch.stack([plica.gamma_sample(a, shape=(2, *a.shape)) for _ in range(2)])

    compiled = torch.compile(twice, fullgraph=True, dynamic=True)
    found = torch.stack([compiled(a.requires_grad_()) for _ in range(2)])
    assert found.unique().numel() == 96
    assert (torch.autograd.grad(found.sum(), a)[0] > 0).all()


def test_exported_and_traced_graphs_draw_afresh(a):
    class Model(torch.nn.Module):
        def forward(self, a):
            return plica.beta_sample(a, 2.0)

    graphs = [torch.export.export(Model(), (a,)).module()]
    if hasattr(torch.jit, "trace"):
        graphs.append(torch.jit.trace(Model(), a, check_trace=False))
    for graph in graphs:
        assert (graph(a) != graph(a)).all()


def test_a_cuda_graph_draws_afresh(gpu):
    a, graph = torch.ones(64, 40, device="cuda"), torch.cuda.CUDAGraph()
    plica.dirichlet_sample(a)
    with torch.cuda.graph(graph):
        drawn = plica.dirichlet_sample(a)
    graph.replay()
    first = drawn.clone()
    graph.replay()
    assert (drawn != first).all()


class Shapes(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, _):
        return plica.gamma_sample(torch.ones(())).item(), plica.gamma_sample(1)


def test_forked_workers_draw_afresh():
    loader = torch.utils.data.DataLoader(
        Shapes(), None, num_workers=2, multiprocessing_context="fork"
    )
    assert len({value for each in loader for value in each}) == 4


def stock_cases(a):
    return [
        distributions.Gamma(a, a[0]),
        distributions.Chi2(a),
        distributions.Beta(a, a[0]),
        distributions.Dirichlet(a),
        distributions.StudentT(a + 6, a, a[0]),
        distributions.Poisson(a),
        distributions.Binomial(30, a / 7),
        distributions.Binomial(30, logits=a - 3),
        distributions.NegativeBinomial(a, a / 9),
    ]


@pytest.mark.parametrize("index", range(9))
def test_the_drop_in_draws_each_distribution(a, index):
    def drawn():
        torch.manual_seed(0)
        return stock_cases(a)[index].sample((4000,))

    law, stock = stock_cases(a.requires_grad_())[index], drawn()
    with plica.torch.enabled(distributions=True, samplers=False):
        assert torch.equal(drawn(), stock)
    with plica.torch.enabled(distributions=True):
        ours = drawn()
        assert not law.has_rsample or law.rsample().requires_grad
    assert (ours.shape, ours.dtype, ours.requires_grad) == (stock.shape, stock.dtype, False)
    assert not torch.equal(ours, stock)
    assert ((ours.mean(0) - law.mean).abs() < 4.5 * law.stddev / 4000**0.5).all()
    assert torch.equal(drawn(), stock)


def test_the_drop_in_stays_inside_the_support(torch_device):
    a = torch.tensor([1e-4, 1e-3, 1e-3], device=torch_device, requires_grad=True)
    laws = distributions.Gamma(a, 1), distributions.Beta(a, a), distributions.Dirichlet(a)
    with plica.torch.enabled(distributions=True):
        for law in (*laws, distributions.StudentT(a)):
            assert law.log_prob(law.rsample((500,))).isfinite().all()
        assert distributions.Gamma(a * 0, 1, validate_args=False).rsample().isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_the_drop_in_stays_inside_in_each_dtype(torch_device, dtype):
    a = torch.tensor([0, 1e-3, 1], device=torch_device, dtype=dtype)
    with plica.torch.enabled(distributions=True):
        gammas = distributions.Gamma(a, a + 3, False).rsample((500,))
        laws = distributions.Beta(a, a, False), distributions.Dirichlet(a, False)
        shares = torch.stack([each.rsample((500,)) for each in laws])
    assert gammas.dtype == shares.dtype == dtype
    assert 0 < min(gammas.min(), shares.min()) <= shares.max() < 1


@pytest.mark.parametrize("size", [0.01, 0.1])
def test_draws_that_underflow_keep_the_gradients_of_their_logarithms(torch_device, size):
    a = torch.tensor(size, device=torch_device, requires_grad=True)
    one, count, whole = a.new_ones(()), (100_000,), plica.trigamma(size)
    torch.manual_seed(0)
    with plica.torch.enabled(distributions=True):
        found = [
            (distributions.Gamma(a, 7 * one).rsample(count), whole),
            (distributions.Beta(a, one).rsample(count), size**-2),
            (1 - distributions.Beta(one, a).rsample(count), size**-2),
            (distributions.Dirichlet(torch.stack([a, one])).rsample(count)[:, 0], size**-2),
        ]
    for draws, right in found:
        assert torch.autograd.grad(draws.log().mean(), a)[0].item() == pytest.approx(right, 0.02)
