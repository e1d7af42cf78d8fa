#!/usr/bin/env python3
"""Times `gpuwhy plan`, with its search for repairs."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

JAX_INDEX = "-f https://storage.googleapis.com/jax-releases/jax_cuda_releases.html"
A = "jax[cuda12_pip]==0.4.8 torch==1.13.0+cu116 torchvision==0.14.0+cu116 --python-version 3.9"
PLANS = {
    "A, in June 2023": f"{A} --as-of 2023-06",
    "A, today": A,
    "C": "jaxlib==0.4.9+cuda12.cudnn88 --python-version 3.9",
    "E": f"jax[cuda12_pip] {JAX_INDEX} --python-version 3.8 --as-of 2024-07",
    "torch on a V100": "torch --gpu V100 --python-version 3.12",
    "torch on driver 535": "torch --driver 535.183.01 --python-version 3.12",
    "jax torch": "jax torch --gpu V100 --python-version 3.12",
    "pins that clash": "torch==2.5.1 jax[cuda12]==0.6.2 --python-version 3.12",
    "three frameworks": "jax torch tensorflow --driver 570.86.15 --python-version 3.12",
}
# The lines of an environment.yml, and its target.
CONDA_PLANS = {
    "conda, both": (
        "python=3.10 jaxlib=0.4.25=cuda120* jax=0.4.25 pytorch=2.3.1=cuda120*",
        "--gpu A100 --driver 535.183.01",
    ),
    "conda, old driver": ("pytorch=2.3.1=cuda120* cudnn", "--gpu T4 --driver 520.61.05"),
    "conda, no pins": ("jax pytorch torchvision numpy scipy", "--gpu V100 --driver 580.65"),
    "conda, no repair": (
        "python=3.11 jaxlib=0.5.0=cuda126* jax pytorch=2.5.1=cuda126*",
        "--gpu 3.7 --driver 580.65",
    ),
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    assert subprocess.run(command, capture_output=True, check=False).returncode in (0, 1, 3)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuwhy", default=Path(__file__).resolve().parent.parent / "build/gpuwhy")
    program = str(parser.parse_args().gpuwhy)
    plans = {name: arguments.split() for name, arguments in PLANS.items()}
    with tempfile.TemporaryDirectory() as folder:
        for name, (lines, target) in CONDA_PLANS.items():
            file = Path(folder, f"{len(plans)}.yml")
            file.write_text(f"channels: [conda-forge]\ndependencies: {lines.split()}\n")
            plans[name] = [str(file), *target.split()]
        for name, arguments in plans.items():
            median = statistics.median(seconds([program, "plan", *arguments]) for _ in range(9))
            print(f"{name:20} {median * 1000:4.0f} ms")


if __name__ == "__main__":
    main()
