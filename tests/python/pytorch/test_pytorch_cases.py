"""PyTorch's own samples and error inputs, as installed: the drop-in on against off."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map

import plica.torch

pytest.importorskip("expecttest", reason="PyTorch's samples need it")
from torch.testing._internal.common_methods_invocations import op_db

NAMES = {
    *("lgamma", "digamma", "polygamma", "special.polygamma", "mvlgamma"),
    *(
        "triu",
        "tril",
        "triu_indices",
        "tril_indices",
        "nn.functional.unfold",
        "unfold",
        "unfold_copy",
    ),
    *("cholesky", "linalg.cholesky", "linalg.qr", "lu", "linalg.lu", "lu_unpack"),
}
INFOS = [info for info in op_db if info.name in NAMES]
each_operator = pytest.mark.parametrize(
    "info", INFOS, ids=lambda info: f"{info.name} {info.variant_test_name}"
)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def results(info, sample):
    """The result, the gradient if there is one, and the results in place and through `out`."""
    x = sample.input
    outputs = tree_leaves(info.op(x, *sample.args, **sample.kwargs))
    single = len(outputs) == 1
    if isinstance(x, torch.Tensor) and x.requires_grad and "qr" not in info.name:
        total = sum(each.real.sum() for each in outputs if each.requires_grad)
        outputs += torch.autograd.grad(total, x) if torch.is_tensor(total) else []
    if isinstance(x, torch.Tensor) and single and outputs[0].dtype == x.dtype:
        if info.inplace_variant:
            outputs.append(info.inplace_variant(x.detach().clone(), *sample.args, **sample.kwargs))
        if info.supports_out:
            outputs.append(info.op(x.detach(), *sample.args, **sample.kwargs, out=x.new_empty(0)))
    return outputs


def test_every_operator_has_samples():
    assert {info.name for info in INFOS} >= NAMES - {"cholesky", "lu"}  # those two are deprecated


@each_operator
def test_samples(info, torch_device):
    compared = 0
    for dtype in sorted(info.supported_dtypes(torch_device), key=str):
        differentiable = info.supports_autograd and dtype in (torch.float64, torch.complex128)
        torch.manual_seed(0)
        for sample in info.sample_inputs(torch_device, dtype, requires_grad=differentiable):
            stock = results(info, sample)
            with plica.torch.enabled():
                ours = results(info, sample)
            assert tree_map(torch.Tensor.stride, ours) == tree_map(torch.Tensor.stride, stock)
            assert [each.dtype for each in ours] == [each.dtype for each in stock]
            if "gamma" in info.name:
                # PyTorch's values are less exact, most of all in narrow types and at poles.
                exact = results(
                    info, sample.transform(lambda t: t.double() if torch.is_tensor(t) else t)
                )[0]
                regular = exact.abs() < 1e3
                tolerance = max(1e-6, 16 * torch.finfo(stock[0].dtype).eps)
                pairs = zip(
                    ours, stock if dtype == torch.float64 else [exact] * len(ours), strict=True
                )
                for got, expected in pairs:
                    assert_close(
                        got.double()[regular], expected[regular], rtol=tolerance, atol=tolerance
                    )
            else:
                assert_close(ours, stock, equal_nan=True)
            compared += 1
    assert compared


def test_error_inputs(torch_device):
    compared = 0
    for info in INFOS:
        for case in info.error_inputs(torch_device) if info.error_inputs_func else []:
            sample = case.sample_input
            with plica.torch.enabled(), pytest.raises(case.error_type, match=case.error_regex):
                info.op(sample.input, *sample.args, **sample.kwargs)
            compared += 1
    assert compared
