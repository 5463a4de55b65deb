"""The examples and the docstrings run. Each example checks its own result against a peer."""

import doctest
import re
from pathlib import Path

import jax
import numpy as np
import pytest
import torch

import plica
import plica.torch
from processes import python

EXAMPLES = Path(__file__).parents[3] / "examples"


def output_of(name, *arguments):
    done = python(str(EXAMPLES / f"{name}.py"), *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["digits", "distances", "survival"])
def test_examples_that_check_themselves(name):
    assert "differ from" in output_of(name)


@pytest.mark.parametrize("name", ["denoise", "tiles"])
def test_examples_that_save_a_picture(name, tmp_path):
    assert "differ from" in output_of(name, str(tmp_path / "picture.png"))
    assert (tmp_path / "picture.png").stat().st_size > 10**5


@pytest.mark.parametrize("name", ["count_autoencoder", "patch_denoiser"])
def test_pytorch_examples(name, torch_device):
    assert "loss curves differ by" in output_of(name, "--device", torch_device, "--steps", "2")


def test_the_single_cell_example(torch_device):
    assert "no likelihood" in output_of("single_cell", "--device", torch_device, "--steps", "3")


def test_the_numpyro_example():
    assert "posterior means differ by" in output_of(
        "regression", "--rows", "2000", "--draws", "150"
    )


def public_functions():
    return [
        getattr(module, name)
        for module in (plica, plica.torch, plica.jax, plica.metal)
        for name in module.__all__
        if name != "metal"
    ]


@pytest.mark.parametrize("function", public_functions(), ids=lambda function: function.__name__)
def test_each_public_function_has_a_working_example(function):
    names = {"np": np, "plica": plica, "torch": torch, "jax": jax}
    test = doctest.DocTestParser().get_doctest(function.__doc__, names, function.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted
    assert not failed


def test_the_out_of_core_example(torch_device):
    assert "differ from" in output_of("out_of_core", "--size", "600", "--device", torch_device)


def test_the_variational_example(torch_device):
    assert "by name" in output_of("topics", "--device", torch_device, "--steps", "4")


@pytest.mark.parametrize(
    "page",
    [EXAMPLES.parent / "README.md", *sorted((EXAMPLES.parent / "docs").glob("*.md"))],
    ids=lambda page: page.name,
)
def test_the_code_in_the_manual_runs(page):
    text = page.read_text()
    assert "```python" not in text, "write it as a pycon block, so that it is checked"
    code = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(code, {}, page.name, None, 0)
    assert not doctest.DocTestRunner().run(test).failed
    links = re.findall(r"\]\(([^)#:]+)[)#]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_manual_lists_every_function():
    root = EXAMPLES.parent
    assert (
        python(str(root / "tools/write_catalogue.py")).stdout
        == (root / "docs/catalogue.md").read_text()
    )
    modules = re.findall(r"::: (\S+)", (root / "docs/reference.md").read_text())
    assert {"plica", "plica.torch", "plica.jax", "plica.metal"} <= set(modules)
