"""Time plica beside its peers and a plain copy. plica runs as the drop-in behind the same call."""

import argparse
import json
import os
import platform
import random
import re
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import torch

import plica
from bench import calls, cliffs, compiled, distributions, incomplete, jobs, measure, peers, steps
from bench.suites import SUITES
from plica import _core

# These have rows of their own kinds, and no case of one operator.
COMPARISONS = {
    "steps": steps.rows,
    "calls": calls.rows,
    "jobs": jobs.rows,
    "incomplete": incomplete.rows,
    "draws": distributions.draw_rows,
    "cdfs": distributions.cumulative_rows,
    "compiled": compiled.rows,
}


def hardware(device: str) -> dict[str, str]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "device": torch.cuda.get_device_name() if device == "cuda" else device.upper(),
        "processor": f"{model[1] if model else platform.processor()}, {os.cpu_count()} processors",
        "instruction set": _core.instruction_set(),
        "plica": plica.__version__,
        "torch": str(torch.__version__),
    }


def ratios(row: dict[str, Any]) -> tuple[float, float, float]:
    """plica's time over the copy's, PyTorch's over plica's, and the best peer's over plica's."""
    times = row["seconds"]
    best = min(time for name, time in times.items() if name not in ("copy", "plica"))
    return times["plica"] / times["copy"], times["torch"] / times["plica"], best / times["plica"]


def run(
    cases: list[Any], device: str, chosen: dict[str, Any], threads: int
) -> list[dict[str, Any]]:
    torch.set_num_threads(threads)
    width = max(len(case.name) for case in cases)
    columns = ["copy", "plica", "torch", *chosen]
    titles = [*columns, "x copy", "vs torch", "vs best"]
    print(f"\n{f'threads: {threads}; times in us':{width}}", *(f"{title:>9}" for title in titles))
    rows = []
    for case in cases:
        row = measure.measure(case, device, chosen) | {"threads": threads}
        rows.append(row)
        times = (
            f"{1e6 * row['seconds'][name]:9.1f}" if name in row["seconds"] else f"{'-':>9}"
            for name in columns
        )
        print(
            f"{case.name:{width}}", *times, *(f"{ratio:9.2f}" for ratio in ratios(row)), flush=True
        )
    for family in dict.fromkeys(row["family"] for row in rows):
        copy, eager, best = zip(
            *(ratios(row) for row in rows if row["family"] == family), strict=True
        )
        print(
            f"{family}: {geometric_mean(copy):.2f} x copy (worst {max(copy):.2f}), "
            f"{geometric_mean(eager):.1f} x as fast as PyTorch (worst {min(eager):.2f}), "
            f"{geometric_mean(best):.1f} x as fast as the best peer (worst {min(best):.2f})"
        )
    return rows


def compare(rows: dict[str, Any], threads: int) -> list[dict[str, Any]]:
    torch.set_num_threads(threads)
    print(f"\nthreads: {threads}; times in us, and in brackets over plica's")
    found = []
    for name, contenders in rows.items():
        # A model wakes autograd's own thread once a step, not once an operator.
        with torch.autograd.set_multithreading_enabled(False):
            times = measure.median_seconds(contenders())
        found.append({"name": name, "seconds": times, "threads": threads})
        cells = (
            f"{who} {1e6 * time:.4g} ({time / times['plica']:.2f})" for who, time in times.items()
        )
        print(f"{name:30}", *cells, sep="  ", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda", "mps"])
    parser.add_argument("--suite", choices=[*SUITES, *COMPARISONS, "cliffs"], default="rows")
    parser.add_argument(
        "--filter", type=re.compile, default="", help="a pattern for families and names"
    )
    parser.add_argument("--threads", type=int, nargs="+", default=[torch.get_num_threads()])
    parser.add_argument(
        "--peers", nargs="*", help="besides eager PyTorch; by default all that are installed"
    )
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="for cliffs; by default a new one"
    )
    parser.add_argument("--count", type=int, default=80, help="of cliffs, for each family")
    parser.add_argument("--json", type=Path, help="write the results to this file")
    options = parser.parse_args()

    if options.device == "cuda" and not (_core.cuda_devices() and torch.cuda.is_available()):
        parser.error("plica and PyTorch need a CUDA device for this")
    if options.device == "mps" and not torch.backends.mps.is_available():
        parser.error("PyTorch needs an Apple GPU for this")
    available = peers.installed(options.device)
    names = list(available) if options.peers is None else options.peers
    if not set(names) <= set(available):
        parser.error(f"the peers here are: {', '.join(available)}")
    chosen: Any
    if options.suite == "cliffs":
        print(f"seed: {options.seed}")
        drawn = cliffs.cases(options.seed, options.count)
        chosen = [case for case in drawn if options.filter.search(case.name())]
    elif options.suite in COMPARISONS:
        rows = COMPARISONS[options.suite](options.device, names)
        chosen = {name: row for name, row in rows.items() if options.filter.search(name)}
    else:
        cases = SUITES[options.suite](options.device == "cuda")
        if options.device == "mps":
            cases = [case for case in cases if "f64" not in case.name and not case.direct]
        chosen = [case for case in cases if options.filter.search(f"{case.family} {case.name}")]
    if not chosen:
        parser.error(f"no case matches {options.filter.pattern!r}")

    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    measure.keep_freed_pages()
    report: dict[str, Any] = {
        "suite": options.suite,
        "hardware": hardware(options.device),
        "rows": [],
    }
    print(*(f"{name}: {value}" for name, value in report["hardware"].items()), sep="\n")
    for threads in options.threads:
        if options.suite == "cliffs":
            torch.set_num_threads(threads)
            report["rows"] += cliffs.run(chosen, options.device)
        elif options.suite in COMPARISONS:
            report["rows"] += compare(chosen, threads)
        else:
            report["rows"] += run(
                chosen, options.device, {name: available[name] for name in names}, threads
            )
    if options.json:
        options.json.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
