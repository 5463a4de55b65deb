"""Plants faults in a copy of the tree, one at a time. The tests must catch each."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
COPY = ROOT / "build" / "faults"


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    tests: str  # a test file and perhaps a word for -k: a part of the suite, to save time


FAULTS = [
    Fault(
        "a diagonal off by one",
        "src/plan/triangle.cpp",
        "Range{1 - kept.end, 1 - kept.begin}",
        "Range{-kept.end, 1 - kept.begin}",
        "test_triangle",
    ),
    Fault(
        "a mask that does not slide",
        "src/cpu/triangle.cpp",
        "* size], -size)",
        "* size], 0)",
        "test_triangle",
    ),
    Fault(
        "a dropped check of the window count",
        "src/ops/window_geometry.cpp",
        "windows != geometry.windows",
        "windows < 0",
        "test_refusals",
    ),
    Fault(
        "a dropped check for int32 indices",
        "src/ops/triangle.cpp",
        "dtype == DType::int32 && stairs.count > 0",
        "false",
        "test_refusals",
    ),
    Fault(
        "a dropped check for overflow",
        "src/ops/checks.cpp",
        "overflow && !is_empty(shape)",
        "false",
        "test_refusals",
    ),
    Fault(
        "an overlap that goes unseen",
        "src/plan/overlap.cpp",
        "view.strides[i] <= later",
        "view.strides[i] < later",
        "test_refusals",
    ),
    Fault(
        "a sum in another order",
        "src/cpu/runs_of_terms.h",
        "taps_fall ? taps.end - 1 - done : taps.begin + done",
        "taps_fall && axis.stride > 1 ? taps.end - 1 - done : taps.begin + done",
        "test_window",
    ),
    Fault(
        "the host's flushing of subnormals let in",
        "src/cpu/gamma.cpp",
        "const plan::DefaultFloatMode mode;",
        "",
        "test_hostile flushes",
    ),
    Fault(
        "n! without its low word",
        "src/plan/gamma.cpp",
        "product.high + product.low",
        "product.high",
        "test_gamma_accuracy",
    ),
    Fault(
        "a GPU thread's later planes misread",
        "src/plan/grid.cpp",
        "gap * planes.step.in,",
        "(gap - 1) * planes.step.in,",
        "test_window metal",
    ),
    Fault(
        "a pool that does not survive fork",
        "src/cpu/thread_pool.cpp",
        "[] { pool = new Pool; }",
        "nullptr",
        "test_runtime fork",
    ),
    Fault(
        "an output that keeps its version",
        "python/plica/torch/_operators.py",
        "torch.autograd.graph.increment_version(given[operator.required])",
        "pass",
        "test_tensors out",
    ),
    Fault(
        "the drop-in's strides",
        "python/plica/torch/_native/drop_in.cpp",
        "plan::elementwise_strides(shape, x.strides)",
        "contiguous_strides(shape)",
        "test_drop_in",
    ),
    Fault(
        "a wrong coefficient",
        "include/plica/math/coefficients_float.h",
        "3.33358526e-01F",
        "3.33368526e-01F",
        "test_gamma_accuracy",
    ),
    Fault(
        "a likelihood's deviance that cancels",
        "include/plica/math/deviance.h",
        "k * log1p(u, ratio).nonlinear",
        "k * (log1p(u, ratio).value - u)",
        "test_likelihood bounds",
    ),
    Fault(
        "a likelihood that trusts what has cancelled",
        "include/plica/math/description.h",
        "kSlack = 3;",
        "kSlack = 3e9;",
        "test_likelihood bounds",
    ),
    Fault(
        "a likelihood's wrong slope at zero counts",
        "include/plica/math/functions/negative_binomial.h",
        "return -theta * chances.p;",
        "return -theta * chances.q;",
        "test_sums shortcut",
    ),
    Fault(
        "a likelihood's NaN let through a zero gradient",
        "src/cpu/vector/sheet.h",
        "weights[i] == 0 ? 0 : column[i] * weights[i]",
        "column[i] * weights[i]",
        "test_sums left_out",
    ),
    Fault(
        "a likelihood's sum without one part",
        "src/cpu/totals.cpp",
        "split = 0; split < splits_",
        "split = 1; split < splits_",
        "test_sums accurate",
    ),
    Fault(
        "a likelihood's number rounded to float",
        "src/ops/function_arguments.cpp",
        "static_cast<float>(each.number) != each.number",
        "false",
        "test_catalogue precision",
    ),
    Fault(
        "a likelihood's wrong second derivative",
        "include/plica/math/dual.h",
        "{result.nonlinear, -u.value * rate}",
        "{result.nonlinear, u.value * rate}",
        "test_likelihood second",
    ),
]


def build() -> None:
    script = "source tools/other_build.sh; build faulty -DPLICA_TESTS=OFF"
    subprocess.run(
        ["bash", "-c", script, "tools/."], cwd=COPY, check=True, stdout=subprocess.DEVNULL
    )


def first_failure(fault: Fault) -> str | None:
    path = COPY / fault.file
    text = path.read_text()
    if fault.right not in text:
        sys.exit(f"{fault.file} no longer holds {fault.right!r}")
    path.write_text(text.replace(fault.right, fault.wrong))
    try:
        build()
        file, *rest = fault.tests.split()
        done = subprocess.run(
            [
                sys.executable,
                "-m",
                "pytest",
                "-xq",
                "--tb=no",
                "-rf",
                f"tests/python/{file}.py",
                "-k",
                "".join(rest),
            ],
            cwd=COPY,
            env=os.environ | {"PYTHONPATH": str(COPY / "build/faulty/site")},
            capture_output=True,
            text=True,
        )
    finally:
        path.write_text(text)
    if done.returncode < 0:
        return "a crash"
    failed = [
        line.split()[1].partition("[")[0]
        for line in done.stdout.splitlines()
        if line.startswith("FAILED")
    ]
    return failed[0] if failed else None


def main() -> bool:
    left_out = shutil.ignore_patterns(".*", "build", "__pycache__", "*.so")
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=left_out)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    missed = False
    for fault in FAULTS:
        if all(word in fault.name for word in sys.argv[1:]):
            failure = first_failure(fault)
            print(f"{fault.name}: {f'caught by {failure}' if failure else 'MISSED'}", flush=True)
            missed |= failure is None
    return missed


if __name__ == "__main__":
    sys.exit(main())
