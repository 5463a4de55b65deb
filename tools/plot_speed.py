"""Draw the benchmark's JSON: python tools/plot_speed.py picture.png results.json ...

Each file gets a panel: speed against size for the `sizes` suite, else time over a copy's.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt


def draw_rows(axes: Any, rows: list[dict[str, Any]]) -> None:
    for name in dict.fromkeys(name for row in rows for name in row["seconds"] if name != "copy"):
        points = [
            (row["seconds"][name] / row["seconds"]["copy"], i)
            for i, row in enumerate(rows)
            if name in row["seconds"]
        ]
        axes.plot(
            *zip(*points, strict=True), "o" if name == "plica" else "x", markersize=5, label=name
        )
    axes.set(xscale="log", xlabel="time, as a multiple of a copy's", ylim=(len(rows), -1))
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows], fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)


def draw_sizes(axes: Any, rows: list[dict[str, Any]]) -> None:
    lines: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        words = row["name"].split()
        count = next(word for word in words if word.startswith("n="))
        words.remove(count)
        lines.setdefault(" ".join(words), []).append(
            (int(count[2:]), row["seconds"]["torch"] / row["seconds"]["plica"])
        )
    for name, points in lines.items():
        axes.loglog(*zip(*points, strict=True), ".-", label=name)
    axes.set(xlabel="elements", ylabel="times as fast as eager PyTorch")
    axes.axhline(1, color="black", linewidth=0.8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("results", type=Path, nargs="+")
    options = parser.parse_args()
    reports = [json.loads(path.read_text()) for path in options.results]
    by_size = reports[0]["suite"] == "sizes"
    figure, panels = plt.subplots(
        1,
        len(reports),
        figsize=(5.5 * len(reports), 4 if by_size else 7.5),
        layout="constrained",
        squeeze=False,
    )
    for axes, report in zip(panels[0], reports, strict=True):
        threads, hardware = report["rows"][0]["threads"], report["hardware"]
        (draw_sizes if by_size else draw_rows)(
            axes, [row for row in report["rows"] if row["threads"] == threads]
        )
        on_cpu = hardware["device"] == "CPU"
        axes.set_title(
            f"CPU, {hardware['instruction set']}, threads: {threads}"
            if on_cpu
            else hardware["device"],
            fontsize=10,
        )
        axes.grid(alpha=0.25)
        axes.legend(fontsize=7)
    figure.savefig(options.picture, dpi=90)


if __name__ == "__main__":
    main()
