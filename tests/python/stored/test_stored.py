"""What users stored with a release still opens. tools/save_graphs.py wrote each folder here."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
import torch

import plica.jax
import plica.torch  # noqa: F401
from tools import save_graphs

formats = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format_*")), ids=lambda each: each.name
)


def from_export(folder):
    return torch.export.load(folder / "exported.pt2").module()


def from_trace(folder):
    if not hasattr(torch.jit, "load"):
        pytest.skip("this PyTorch has no jit.load")
    return torch.jit.load(folder / "traced.pt")


def assert_same_results(results, stored):
    """A release may round a function's last bit otherwise. No whole number here is near 2^23."""
    flat = np.concatenate([np.ravel(each) for each in results], dtype=np.float32)
    np.testing.assert_array_max_ulp(flat, stored.astype(np.float32), 1)


@formats
@pytest.mark.parametrize("load", [from_export, from_trace])
def test_a_pytorch_graph_gives_the_same_results(folder, load):
    stored = np.load(folder / "results.npz")
    assert_same_results(load(folder)(torch.tensor(stored["x"])), stored["torch"])


@formats
def test_a_jax_graph_gives_the_same_results(folder):
    stored = np.load(folder / "results.npz")
    program = jax.export.deserialize(bytearray((folder / "exported.jax").read_bytes()))
    with jax.default_device(jax.devices("cpu")[0]):
        assert_same_results(program.call(stored["x"]), stored["jax"])


@formats
def test_a_schema_gains_only_optional_arguments(folder):
    table = json.loads((folder / "interface.json").read_text())
    lines = [line for own in table.values() for line in own if line.startswith("plica::")]
    assert len(lines) > 100
    for then in map(torch._C.parse_schema, lines):
        overloads = getattr(torch.ops.plica, then.name.removeprefix("plica::"))
        now = getattr(overloads, then.overload_name or "default")._schema
        assert [each.type for each in now.returns] == [each.type for each in then.returns]
        for old, new in zip(then.arguments, now.arguments[: len(then.arguments)], strict=True):
            assert (old.name, old.type, old.is_write) == (new.name, new.type, new.is_write)
            assert not old.has_default_value() or old.default_value == new.default_value
        assert all(each.has_default_value() for each in now.arguments[len(then.arguments) :])


@formats
def test_xla_s_settings_keep_their_layout(folder):
    table = json.loads((folder / "interface.json").read_text())
    then = {(name, line) for name, own in table.items() for line in own if line.startswith("dense")}
    lowered = jax.jit(save_graphs.results).lower(np.load(folder / "results.npz")["x"]).as_text()
    assert len(then) > 50
    # A new call of an integer sum names a wider dtype.
    assert [name for name, _ in then - set(save_graphs.xla_settings(lowered))] in (
        [],
        ["overlap_add"],
    )
