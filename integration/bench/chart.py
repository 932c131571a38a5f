#!/usr/bin/env python3
"""Draws the wall times of run.py's --json files, over the floor's, as an SVG bar chart.

Usage: chart.py LABEL=FILE... > chart.svg
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

COLOURS = ["#8c959f", "#0969da", "#bf8700", "#1a7f37", "#8250df"]
WIDTH = 640
LEFT = 90  # Room for the names of the workloads.
RIGHT = 200  # Room for the label of the longest bar.
BAR = 18
GAP = 14

Bars = dict[str, list[tuple[str, float]]]  # Labels and ratios, by workload.


def read_bars(arguments: list[str]) -> Bars:
    bars: Bars = {}
    for argument in arguments:
        label, _, file = argument.partition("=")
        for result in json.loads(Path(file).read_text())["results"]:
            if not result["ok"]:
                sys.exit(f"{file} has a run of {result['workload']} that went wrong")
            group = bars.setdefault(result["workload"], [("hand-written C++", 1.0)])
            if result["system"] == "joist":
                group.append((label, result["wall_ratio"]))
    return bars


def draw(bars: Bars) -> Iterator[str]:
    unit = (WIDTH - LEFT - RIGHT) / max(ratio for group in bars.values() for _, ratio in group)
    height = GAP + sum(len(group) * BAR + GAP for group in bars.values())
    size = f'width="{WIDTH}" height="{height}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    yield f'<rect {size} fill="white"/>'
    top = GAP
    for workload, group in bars.items():
        yield f'<text x="8" y="{top + 12}" font-weight="bold">{escape(workload)}</text>'
        for index, (label, ratio) in enumerate(group):
            length = round(ratio * unit)
            colour = COLOURS[index % len(COLOURS)]
            box = f'x="{LEFT}" y="{top}" width="{length}" height="{BAR - 3}"'
            yield f'<rect {box} fill="{colour}"/>'
            text = f"{ratio:.2f}x {escape(label)}"
            yield f'<text x="{LEFT + length + 6}" y="{top + 12}">{text}</text>'
            top += BAR
        top += GAP
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) < 2 or not all("=" in argument for argument in sys.argv[1:]):
        sys.exit(__doc__)
    print("\n".join(draw(read_bars(sys.argv[1:]))))
