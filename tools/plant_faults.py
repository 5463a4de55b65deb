"""Plants faults in a copy of the tree, one at a time. The tests must catch each."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from plica._catalogue import FUNCTIONS, Function

ROOT = Path(__file__).parents[1]
COPY = ROOT / "build" / "faults"


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    tests: str  # a test file and perhaps words for -k: a part of the suite, to save time
    entry: str = ""


FAULTS = [
    Fault(
        "a diagonal off by one",
        "src/triangle/band/plan.cpp",
        "Range{1 - kept.end, 1 - kept.begin}",
        "Range{-kept.end, 1 - kept.begin}",
        "test_triangle",
    ),
    Fault(
        "a mask that does not slide",
        "src/triangle/band/cpu.cpp",
        "* size], -size)",
        "* size], 0)",
        "test_triangle",
    ),
    Fault(
        "a dropped check of the window count",
        "src/window/geometry.cpp",
        "windows != geometry.windows",
        "windows < 0",
        "test_refusals",
    ),
    Fault(
        "a dropped check for int32 indices",
        "src/triangle/packing/operator.cpp",
        "dtype == DType::int32 && stairs.count > 0",
        "false",
        "test_refusals",
    ),
    Fault(
        "a dropped check for overflow",
        "src/core/checks.cpp",
        "overflow && !is_empty(shape)",
        "false",
        "test_refusals",
    ),
    Fault(
        "an overlap that goes unseen",
        "src/core/overlap.cpp",
        "view.strides[i] <= later",
        "view.strides[i] < later",
        "test_refusals",
    ),
    Fault(
        "a sum in another order",
        "src/window/folding/cpu/runs_of_terms.h",
        "taps_fall ? taps.end - 1 - done : taps.begin + done",
        "taps_fall && axis.stride > 1 ? taps.end - 1 - done : taps.begin + done",
        "test_window",
    ),
    Fault(
        "the host's flushing of subnormals let in",
        "src/gamma/cpu.cpp",
        "const plan::DefaultFloatMode mode;",
        "",
        "test_hostile flushes",
    ),
    Fault(
        "n! without its low word",
        "include/plica/math/gamma/order_of.h",
        "product.high + product.low",
        "product.high",
        "test_gamma_accuracy",
    ),
    Fault(
        "a GPU thread's later planes misread",
        "src/runtime/grid/layout.cpp",
        "gap * planes.step.in,",
        "(gap - 1) * planes.step.in,",
        "test_window metal",
    ),
    Fault(
        "a pool that does not survive fork",
        "src/runtime/cpu/thread_pool.cpp",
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
        "include/plica/math/generated/coefficients_float.h",
        "3.33358526e-01F",
        "3.33368526e-01F",
        "test_gamma_accuracy",
    ),
    Fault(
        "a likelihood's deviance that cancels",
        "include/plica/math/distributions/deviance.h",
        "k * log1p(u, ratio).nonlinear",
        "k * (log1p(u, ratio).value - u)",
        "test_likelihood bounds",
    ),
    Fault(
        "a likelihood that trusts what has cancelled",
        "include/plica/math/catalogue/description.h",
        "kMostCancellation = 3;",
        "kMostCancellation = 3e9;",
        "test_likelihood bounds",
    ),
    Fault(
        "a likelihood's wrong gradient at zero counts",
        "include/plica/math/distributions/negative_binomial.h",
        "return -theta * chances.p;",
        "return -theta * chances.q;",
        "test_sums shortcut",
    ),
    Fault(
        "a likelihood's NaN let through a zero gradient",
        "src/formula/cpu/vector/tile.h",
        "weights[i] == 0 ? 0 : column[i] * weights[i]",
        "column[i] * weights[i]",
        "test_sums left_out",
    ),
    Fault(
        "a likelihood's sum without one part",
        "src/formula/cpu/totals.cpp",
        "split = 0; split < splits_",
        "split = 1; split < splits_",
        "test_sums accurate",
    ),
    Fault(
        "a likelihood's number rounded to float",
        "include/plica/math/catalogue/entry.h",
        "return fma(factor, low, sum);",
        "return fma(factor * F(0), low, sum);",
        "test_unrounded would_show",
    ),
    Fault(
        "a likelihood's wrong second derivative",
        "include/plica/math/core/dual.h",
        "{result.nonlinear, -u.value * rate}",
        "{result.nonlinear, u.value * rate}",
        "test_likelihood second",
    ),
]


_VALUE = "  if (!call.facts.is_polygamma) return run_engine(call, out, masked, context);"
_SPOILER = """
  struct Spoiler {
    const View& out;
    bool is_on;
    ~Spoiler() {
      auto* bytes = static_cast<unsigned char*>(out.data);
      if (!is_on || size_of(out.dtype) < 4 || out.device.kind != DeviceKind::cpu) return;
      const int64_t count = out.shape.size() == 1 && out.strides[0] == 1 ? out.shape[0] : 1;
      for (int64_t i = 0; i < count; ++i) bytes[i * size_of(out.dtype) + 1] ^= 2;
    }
  } spoiler = {out, call.facts.name == getenv("PLICA_FAULT")};
"""


def _accuracy_tests(function: Function) -> str:
    if function.order is not None:
        return "test_gamma_accuracy cpu and bound"
    if function.takes_tail:
        return f"test_cumulative cpu and {function.name.replace('_quantile', '_cdf')}"
    if function.iterates:
        return f"test_incomplete cpu and bounds and {'beta' if function.arity == 3 else 'gamma'}"
    if function.arity == 1 and not function.has_axis:
        return "test_gamma_function cpu"
    return f"test_likelihood cpu and bounds and {function.name}"


# One build serves them all.
FAULTS += [
    Fault(
        f"entry {name} off by 512 ULP",
        "src/formula/passes.cpp",
        _VALUE,
        _SPOILER + _VALUE,
        _accuracy_tests(function),
        name,
    )
    for name, function in FUNCTIONS.items()
    if not name.startswith("_")
]


def build() -> None:
    script = "source tools/other_build.sh; build faulty -DPLICA_TESTS=OFF"
    subprocess.run(
        ["bash", "-c", script, "tools/."], cwd=COPY, check=True, stdout=subprocess.DEVNULL
    )


@contextlib.contextmanager
def planted(file: str, right: str, wrong: str) -> Iterator[None]:
    text = (COPY / file).read_text()
    (COPY / file).write_text(text.replace(right, wrong))
    build()
    yield
    (COPY / file).write_text(text)


def first_failure(fault: Fault, entry: str) -> str | None:
    file, _, words = fault.tests.partition(" ")
    (path,) = COPY.glob(f"tests/python/*/{file}.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-xq", "--tb=no", "-rf", path, "-k", words],
        cwd=COPY,
        env=os.environ | {"PYTHONPATH": str(COPY / "build/faulty/site"), "PLICA_FAULT": entry},
        capture_output=True,
        text=True,
    )
    if done.returncode < 0:
        return "a crash"
    if done.returncode > 1:  # no test ran, or one could not be collected
        sys.exit(f"the tests {fault.tests!r} did not run:\n{done.stdout[-2000:]}")
    failed = (line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED"))
    return next(failed, "").partition("[")[0] or None


def check_unplanted(faults: list[Fault]) -> None:
    """A test that fails anyway would seem to catch every fault."""
    for fault in faults:
        if fault.right not in (COPY / fault.file).read_text():
            sys.exit(f"{fault.file} no longer holds {fault.right!r}")
    build()
    for fault in {each.tests: each for each in faults}.values():
        if failure := first_failure(fault, ""):
            sys.exit(f"{failure} fails without any fault")
    print("the unplanted build passes", flush=True)


def main() -> bool:
    left_out = shutil.ignore_patterns(".*", "build", "__pycache__", "*.so")
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=left_out)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    missed = False
    chosen = [fault for fault in FAULTS if all(word in fault.name for word in sys.argv[1:])]
    check_unplanted(chosen)
    for change, faults in itertools.groupby(chosen, lambda fault: fault[1:4]):
        with planted(*change):
            for fault in faults:
                failure = first_failure(fault, fault.entry)
                print(
                    f"{fault.name}: {f'caught by {failure}' if failure else 'MISSED'}", flush=True
                )
                missed |= failure is None
    return missed


if __name__ == "__main__":
    sys.exit(main())
