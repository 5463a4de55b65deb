"""Records what a release stores: its operators' schemas and XLA settings, and small saved graphs.

Run it with that release installed, under the oldest PyTorch that it supports, and keep the folder
in tests/python/stored. Every later release must load those files.
"""

import argparse
import io
import json
import re
import sys
import zipfile
from pathlib import Path

import jax
import jax.export
import numpy as np
import torch

sys.path.append(str(Path(__file__).parents[1] / "tests/python/support"))

import entries
import plica
import plica.jax
import plica.torch
from operators import CALLS

SIZE = 128


def results(x):
    """Of every operator, from one array of positive numbers."""
    found = [call(x[: np.prod(shape)].reshape(shape)) for shape, call, _ in CALLS.values()]
    for name in entries.PUBLIC:
        _, *others = (float(np.ravel(each)[0]) for each in entries.arguments_of(name))
        found.append(entries.public_call(name)(x[:2] / 4, *others))
    square, counts = x[:9].reshape(3, 3), (x[:6] * 0 + 200).reshape(2, 3)
    counts = counts.byte() if isinstance(x, torch.Tensor) else counts.astype(np.uint8)
    return (
        *found,
        plica.segsum(x[:3]),
        plica.triu_unpack(plica.tril_pack(square), 3, 3),
        plica.tril_indices(3, 4, like=x),
        plica.triu_indices(3, 4, 1, like=x),
        plica.overlap_add(counts, 1),
    )


class Model(torch.nn.Module):
    def forward(self, x):
        return results(x)


def without_sources(archive: io.BytesIO) -> bytes:
    """PyTorch notes the path and the line of each call."""
    clean = io.BytesIO()
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(clean, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if not name.endswith(".debug_pkl"):
                new.writestr(
                    name,
                    re.sub(
                        rb'"stack_trace": "(\\.|[^"\\])*"', b'"stack_trace": ""', old.read(name)
                    ),
                )
    return clean.getvalue()


def interface(lowered: str) -> dict[str, list[str]]:
    """For each forward operator, its schemas and the settings of its calls in the JAX graph."""
    names = sorted(set(torch._C._dispatch_get_all_op_names()))
    table = {}
    for full in (each for each in names if re.match(r"plica::[a-z]", each)):
        name, _, overload = full.removeprefix("plica::").partition(".")
        schema = getattr(getattr(torch.ops.plica, name), overload or "default")._schema
        table.setdefault(name.removesuffix("_into"), []).append(str(schema))
    for name, settings in xla_settings(lowered):
        table.setdefault(name, []).append(settings)
    return table


def xla_settings(lowered: str) -> list[tuple[str, str]]:
    calls = re.findall(r'name = "(\w+)", settings = (dense<[^>]*>)', lowered)
    return sorted(set(calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    x = np.float32(np.random.default_rng(0).uniform(0.5, 2, SIZE))
    tensor = torch.tensor(x)
    exported, traced = io.BytesIO(), io.BytesIO()
    torch.export.save(torch.export.export(Model(), (tensor,)), exported)
    torch.jit.save(torch.jit.trace(Model(), tensor), traced)
    (folder / "exported.pt2").write_bytes(without_sources(exported))
    (folder / "traced.pt").write_bytes(without_sources(traced))
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    jax.config.update("jax_include_full_tracebacks_in_locations", False)
    allowed = [jax.export.DisabledSafetyCheck.custom_call("plica_v1")]
    program = jax.export.export(jax.jit(results), disabled_checks=allowed)(x)
    (folder / "exported.jax").write_bytes(program.serialize())
    table = interface(jax.jit(results).lower(x).as_text())
    (folder / "interface.json").write_text(json.dumps(table, indent=0) + "\n")
    values = {"torch": Model()(tensor), "jax": jax.jit(results)(x)}
    flat = {
        name: np.concatenate([np.ravel(each) for each in own], dtype=float)
        for name, own in values.items()
    }
    np.savez_compressed(folder / "results.npz", x=x, **flat)


if __name__ == "__main__":
    main()
