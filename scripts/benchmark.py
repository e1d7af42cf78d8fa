#!/usr/bin/env python3
"""Times `gpuwhy check` beside the real import of torch and JAX, in interleaved runs."""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path


def measure(command: list[str]) -> tuple[float, float]:
    """Gives milliseconds, and the peak resident MiB of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} gave status {process.returncode}")
    return (time.perf_counter() - start) * 1000, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has torch and JAX, both healthy")
    parser.add_argument("--gpuwhy", default=str(Path(__file__).parent.parent / "build/gpuwhy"))
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--ratio", type=float, default=10, help="fail below this ratio")
    options = parser.parse_args()

    # Without its bytecode the import would be several times slower than it is for a user.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    check = [options.gpuwhy, "--python", options.python]
    commands = {
        "import torch, jax": [options.python, "-c", "import torch, jax"],
        "gpuwhy --imports torch,jax": [*check, "--imports", "torch,jax"],
        "gpuwhy": check,
    }
    # The first round fills the page cache and writes Python's bytecode, and is not counted.
    rounds = [[measure(each) for each in commands.values()] for _ in range(options.runs + 1)][1:]
    medians = []
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(milliseconds for milliseconds, _ in runs))
        memory = max(mebibytes for _, mebibytes in runs)
        print(f"{name:28} {medians[-1]:7.1f} ms {memory:6.0f} MiB {medians[0] / medians[-1]:6.1f}x")
    if medians[0] / max(medians[1:]) < options.ratio:
        raise SystemExit(f"less than {options.ratio} times faster than the import")


if __name__ == "__main__":
    main()
