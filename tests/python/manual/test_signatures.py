"""A program that follows the released manual keeps working. signatures.txt lists its functions."""

import inspect
from pathlib import Path

import pytest

import plica.jax
import plica.torch  # noqa: F401

LINES = (Path(__file__).parent / "signatures.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES, ids=lambda line: line.partition("(")[0])
def test_a_function_takes_what_it_took(line):
    name, _, rest = line.partition("(")
    now = inspect.signature(eval(name)).parameters
    then = inspect.signature(eval(f"lambda {rest[:-1]}: None")).parameters
    for place, old in enumerate(then.values()):
        assert now[old.name].kind == old.kind
        assert old.default in (old.empty, now[old.name].default)
        assert old.kind == old.KEYWORD_ONLY or list(now).index(old.name) == place
    assert all(now[each].default is not now[each].empty for each in set(now) - set(then))
