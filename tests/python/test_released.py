"""The interface of release 0.1 still holds. released.txt lists its functions and operators."""

import inspect
import pickle
from pathlib import Path

import pytest
import torch

import plica
import plica.torch

LINES = (Path(__file__).parent / "released.txt").read_text().splitlines()


@pytest.mark.parametrize("line", [each for each in LINES if "::" not in each])
def test_a_function_takes_what_it_took(line):
    name, _, rest = line.partition("(")
    now = inspect.signature(eval(name)).parameters
    then = inspect.signature(eval(f"lambda {rest[:-1]}: None")).parameters
    for place, old in enumerate(then.values()):
        assert now[old.name].kind == old.kind
        assert old.default in (old.empty, now[old.name].default)
        assert old.kind == old.KEYWORD_ONLY or list(now).index(old.name) == place
    assert all(now[each].default is not now[each].empty for each in set(now) - set(then))


@pytest.mark.parametrize("line", [each for each in LINES if "::" in each])
def test_an_operator_takes_what_it_took(line):
    then = torch._C.parse_schema(line)
    now = getattr(torch.ops.plica, then.name.partition("::")[2]).default._schema
    assert [str(each.type) for each in now.returns] == [str(each.type) for each in then.returns]
    for old, new in zip(then.arguments, now.arguments[: len(then.arguments)], strict=True):
        assert (old.name, bool(old.alias_info)) == (new.name, bool(new.alias_info))
        assert old.type.isSubtypeOf(new.type)
    assert all(each.has_default_value() for each in now.arguments[len(then.arguments) :])


def test_a_saved_backward_pass():
    a, b, grad = torch.tensor([[1.0], [2.0]]), torch.tensor([1.0, 3.0]), torch.ones(2, 2)
    torch.testing.assert_close(torch.ops.plica.lbeta(a, b, -1), plica.lbeta(a, b))
    unwanted, by_b = torch.ops.plica._lbeta_slopes(a, b, grad, -1, 2)
    assert unwanted.shape == (2, 2)
    torch.testing.assert_close(by_b, b.digamma() - (a + b).digamma())


@pytest.mark.parametrize(
    "name", ["_likelihood\nlbeta", "_likelihood\nnb_log_prob", "_gamma\nlgamma", "_core\ndigamma"]
)
def test_a_pickled_function(name):
    assert pickle.loads(f"cplica.{name}\n.".encode()).__name__ == name.split()[1]
