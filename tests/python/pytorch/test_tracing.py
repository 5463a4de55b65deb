"""Arguments that come from shapes stay tied to them in a recorded graph."""

import io
import math

import pytest
import torch
from torch.export import Dim
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import plica
from processes import python

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

CALLS = {
    "tril": lambda x: plica.tril(x, x.shape[-1] - x.shape[-2]),
    "triu": lambda x: plica.triu(x, x.shape[-1] - x.shape[-2], fill=-math.inf),
    "fold": lambda x: plica.fold(plica.unfold(x, 2), x.shape[-2:], 2),
    "unpack": lambda x: plica.tril_unpack(plica.tril_pack(x, 1), x.shape[-2], x.shape[-1], 1),
    "indices": lambda x: plica.triu_indices(x.shape[-2], x.shape[-1], like=x),
    "slide": lambda x: plica.unfold_backward(x, [2, x.shape[1] + x.shape[2] - 1], 1, x.shape[2], 1),
    "number": lambda x: (
        plica.log_binomial(x.shape[-1], x) + plica.polygamma(2, x) + plica.lgamma(x)
    ),
    "sum": lambda x: plica.nb_log_prob(3, log_mu=x, theta=0.1, sum_over="all", where=x > 0.3),
}


class Module(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.call = CALLS[name]

    def forward(self, x):
        return self.call(x)


def saved_and_loaded(module, x):
    file = io.BytesIO()
    sizes = {1: Dim.DYNAMIC, 2: Dim.DYNAMIC}
    torch.export.save(torch.export.export(module, (x,), dynamic_shapes=(sizes,)), file)
    return torch.export.load(file).module()


def jit_traced(module, x):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no jit.trace")
    return torch.jit.trace(module, x)


RECORDERS = {
    "jit.trace": jit_traced,
    "export": saved_and_loaded,
    "symbolic_trace": lambda module, x: torch.fx.symbolic_trace(module),
    "make_fx": lambda module, x: make_fx(module, tracing_mode="symbolic")(x),
}


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("name", CALLS)
def test_a_graph_serves_another_shape(name, recorder):
    torch.manual_seed(0)
    graph = RECORDERS[recorder](Module(name), torch.rand(2, 4, 5))
    x = torch.rand(2, 3, 7)
    assert_close(graph(x), CALLS[name](x))


def test_the_first_call_of_all_may_be_compiled():
    program = (
        "import plica, torch; torch._dynamo.config.error_on_recompile = True\n"
        "f = torch.compile(lambda x: plica.lbeta(x, 1.0), fullgraph=True, backend='eager')\n"
        "x = torch.tensor([2.0]); f(x); plica.lgamma(x); print(f'{f(x).item():.4f}')"
    )
    done = python("-c", program)
    assert done.stdout == "-0.6931\n", done.stderr
