#!/usr/bin/env python3
"""Times an import with and without `gpuwhy trace`, in interleaved runs."""

import argparse
import os
import statistics
from pathlib import Path

from benchmark import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has torch")
    parser.add_argument("--gpuwhy", default=str(Path(__file__).parent.parent / "build/gpuwhy"))
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--percent", type=float, default=10, help="fail above this cost")
    options = parser.parse_args()

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    plain = [options.python, "-c", "import torch"]
    traced = [options.gpuwhy, "trace", "-o", os.devnull, "--", *plain]
    # The first pair fills the page cache and writes Python's bytecode, and is not counted.
    pairs = [
        (measure(plain).milliseconds, measure(traced).milliseconds) for _ in range(options.runs + 1)
    ][1:]
    without, under = (statistics.median(times) for times in zip(*pairs, strict=True))
    low, cost, high = statistics.quantiles((b / a - 1) * 100 for a, b in pairs)
    print(f"import torch {without:.0f} ms; under trace, with its report, {under:.0f} ms")
    print(f"trace adds {cost:.1f}% in the median pair (quartiles {low:.1f}% and {high:.1f}%)")
    if cost >= options.percent:
        raise SystemExit(f"trace adds {options.percent}% or more")


if __name__ == "__main__":
    main()
