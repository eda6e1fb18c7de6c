#!/usr/bin/env python3
"""Time OpenCL kernels on a subject platform and its peers. Ratios above 1 favour the subject."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

from memory import MemoryWatch
from platforms import Platform, Record, add_arguments, choose

HERE = Path(__file__).resolve().parent
Row = dict[str, Record]  # platform label -> result
# Key, heading and decimal places. Less is better in each.
COLUMNS = (("ms", "warm, ms", 3), ("cold_ms", "cold, ms", 0), ("peak_mb", "peak memory, MB", 0))


def summarise(rounds: list[Record]) -> Record:
    if rounds[-1]["status"] != "ok":
        return rounds[-1]
    medians = [median(r["times_ms"]) for r in rounds]
    return {
        "status": "ok",
        "ms": median(medians),
        "round_ms": medians,
        "cold_ms": rounds[0]["first_result_ms"],
        "cached_ms": rounds[-1]["first_result_ms"] if len(rounds) > 1 else None,
        "tolerance_used": max(r["tolerance_used"] for r in rounds),
    }


def measure(case: Path, platforms: list[Platform], args: argparse.Namespace) -> Row:
    """Interleaved rounds, a fresh process each. Only the first round finds its cache empty."""
    job = {"case": str(case), "size": args.size, "seconds": args.seconds}
    rounds: dict[str, list[Record]] = {p.label: [] for p in platforms}
    with tempfile.TemporaryDirectory() as caches:
        for number in range(args.rounds):
            for index, platform in list(enumerate(platforms))[:: -1 if number % 2 else 1]:
                done = rounds[platform.label]
                if not done or done[-1]["status"] == "ok":
                    cache = Path(caches, str(index))
                    done.append(platform.run(HERE / "harness.py", job, cache, args.timeout))
    row = {label: summarise(done) for label, done in rounds.items()}
    for platform in platforms:
        if args.memory and row[platform.label]["status"] == "ok":
            result = measure_memory(platform, job, args.timeout)
            row[platform.label] = result if "status" in result else row[platform.label] | result
    return row


def measure_memory(platform: Platform, job: Record, timeout: float) -> Record:
    """A cold round of its own, since sampling would disturb the timings."""
    with tempfile.TemporaryDirectory() as cache, MemoryWatch() as watch:
        watched = replace(platform, env=platform.env | watch.environment)
        result = watched.run(HERE / "harness.py", job, Path(cache), timeout)
    return {"peak_mb": watch.peak_mb} if result["status"] == "ok" else result


def ratio(row: Row, subject: str, peers: list[str], key: str = "ms") -> float | None:
    """The best correct peer's figure over the subject's, if both exist."""
    times = [row[peer][key] for peer in peers if key in row[peer]]
    return min(times) / row[subject][key] if times and key in row.get(subject, {}) else None


def print_row(name: str, row: Row, subject: str, peers: list[str], columns: int) -> None:
    text = f"{name:<16}"
    for key, _, digits in COLUMNS[:columns]:
        for result in row.values():
            cell = f"{result[key]:.{digits}f}" if key in result else result["status"].upper()
            text += f"{cell:>10}"
        value = ratio(row, subject, peers, key)
        text += f"{'-' if value is None else f'{value:.2f}':>8}  "
    print(text.rstrip(), flush=True)


def verdict(rows: dict[str, Row], subject: str, peers: list[str], key: str) -> Record:
    """Geometric means against each peer and the per-case best, and the worst case."""

    def ratios(against: list[str]) -> dict[str, float]:
        found = {name: ratio(row, subject, against, key) for name, row in rows.items()}
        return {name: value for name, value in found.items() if value is not None}

    best = ratios(peers)
    groups = {peer: ratios([peer]) for peer in peers} | {"best peer": best}
    worst = min(best, key=best.__getitem__, default=None)
    return {
        "geomean": {name: geometric_mean(g.values()) for name, g in groups.items() if g},
        "cases": {name: len(g) for name, g in groups.items()},
        "worst": worst and {"case": worst, "ratio": best[worst]},
        "subject_failed": [name for name, row in rows.items() if key not in row[subject]],
    }


def sentence(summary: Record, total: int) -> str:
    parts = [
        f"{value:.2f}x vs {name} ({summary['cases'][name]}/{total} cases)"
        for name, value in summary["geomean"].items()
    ]
    text = "geomean " + (", ".join(parts) or "unavailable")
    if summary["subject_failed"]:
        return f"INCOMPLETE {text}; worst: FAILED {', '.join(summary['subject_failed'])}"
    worst = summary["worst"]
    return f"{text}; worst: {worst['case']} {worst['ratio']:.2f}x" if worst else text


def parse() -> tuple[argparse.Namespace, list[Path]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, default=HERE / "cases", metavar="DIR")
    parser.add_argument("--only", metavar="a,b")
    parser.add_argument("--size", choices=["small", "large"], default="small")
    parser.add_argument("--rounds", type=int, default=2, help="processes per platform and case")
    parser.add_argument("--seconds", type=float, default=0.15, help="timed span of each round")
    parser.add_argument("--no-memory", dest="memory", action="store_false", help="save a round")
    add_arguments(parser)
    args = parser.parse_args()
    cases = {path.stem: path for path in sorted(args.cases.resolve().glob("*.py"))}
    names = args.only.split(",") if args.only else list(cases)
    if not names or any(name not in cases for name in names):
        parser.error(f"the cases in {args.cases} are: {', '.join(cases) or 'none'}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args, [cases[name] for name in names]


def main() -> int:
    args, cases = parse()
    rows: dict[str, Row] = {}
    shown = COLUMNS if args.memory else COLUMNS[:2]
    with tempfile.TemporaryDirectory() as scratch:
        platforms, absent = choose(args, Path(scratch))
        peers = [p.label for p in platforms if p.label != args.subject]
        columns = "".join(f"{p.label[:9]:>10}" for p in platforms) + f"{'ratio':>8}  "
        headings = "".join(f"{heading:>{len(columns) - 2}}  " for _, heading, _ in shown)
        print(f"\n{args.size:<16}{headings}".rstrip())
        print(f"{'case':<16}{columns * len(shown)}".rstrip())
        for case in cases:
            rows[case.stem] = measure(case, platforms, args)
            print_row(case.stem, rows[case.stem], args.subject, peers, len(shown))

    print()
    failures = [
        f"{name} on {label}: {result['status'].upper()}, {result['detail']}"
        for name, row in rows.items()
        for label, result in row.items()
        if result["status"] != "ok"
    ]
    for failure in failures:
        print(failure)
    report = {"size": args.size, "subject": args.subject, "absent": absent, "cases": rows}
    report["platforms"] = {p.label: p.info for p in platforms}
    if args.subject in absent:
        print(f"no ratios: the subject '{args.subject}' is absent")
    else:
        note = f"; ABSENT: {', '.join(absent)}" if absent else ""
        for key, heading, _ in reversed(shown):
            title = heading.partition(",")[0]
            report[title] = verdict(rows, args.subject, peers, key)
            print(f"{title}: {sentence(report[title], len(rows))}{note}")
    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")
    return 1 if absent or failures else 0


if __name__ == "__main__":
    sys.exit(main())
