#!/usr/bin/env python3
"""Draw the warm ratios of a `run.py --json` report as an SVG bar chart, on standard output."""

from __future__ import annotations

import argparse
import json
from html import escape
from math import ceil, log2
from pathlib import Path

from run import ratio

LEFT, WIDTH, TOP, ROW = 130, 520, 40, 20


def chart(ratios: dict[str, float], title: str) -> str:
    """Bars start at 1x, on a logarithmic scale."""
    low = min(0, -ceil(-log2(min(ratios.values()))))
    high = max(1, ceil(log2(max(ratios.values()))))
    bottom = TOP + ROW * len(ratios)

    def x(value: float) -> float:
        return LEFT + WIDTH * (log2(value) - low) / (high - low)

    def text(at: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{at:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(LEFT, 22, "start", title)]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(tick):.0f} {TOP}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x(tick), bottom + 16, "middle", f"{tick:g}x"))
    for row, name in enumerate(sorted(ratios, key=ratios.__getitem__, reverse=True)):
        y, (start, end) = TOP + ROW * row, sorted((x(1), x(ratios[name])))
        parts.append(f'<path d="M{start:.0f} {y + 10}H{end:.0f}" stroke="#36b" stroke-width="14"/>')
        parts.append(text(LEFT - 8, y + 14, "end", name))
        parts.append(text(end + 5, y + 14, "start", f"{ratios[name]:.1f}"))
    size = f'width="{LEFT + WIDTH + 50}" height="{bottom + 28}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, *parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    report = json.loads(parser.parse_args().report.read_text())
    subject = report["subject"]
    peers = [label for label in report["platforms"] if label != subject]
    found = {name: ratio(row, subject, peers) for name, row in report["cases"].items()}
    title = f"Speed of {subject} over the faster of {' and '.join(peers)}"
    print(chart({name: value for name, value in found.items() if value}, title))


if __name__ == "__main__":
    main()
