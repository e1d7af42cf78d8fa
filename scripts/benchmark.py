#!/usr/bin/env python3
"""Times `gpuwhy check` beside the real imports, and beside env-doctor, interleaved."""

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

IMPORT = "import torch, jax"
PEER = "env-doctor check"
PROGRAM = "the program's imports"
NEEDED_RATIOS = {IMPORT: 35, PEER: 50, PROGRAM: 50}
MOST_MEGABYTES = 50
MOST_FOR_PROGRAM = 64
BLOCK = 512


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    asleep_milliseconds: float
    resident_megabytes: float
    disk_megabytes: float


def measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # Until it is reaped, the kernel still tells how long it ran or was ready to.
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    elapsed = (time.perf_counter() - start) * 1000
    running, ready, _ = map(int, Path(f"/proc/{process.pid}/schedstat").read_text().split())
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{shlex.join(command)} gave status {process.returncode}")
    asleep = max(0, elapsed - (running + ready) / 1e6)
    return Cost(elapsed, asleep, usage.ru_maxrss * 1024 / 1e6, usage.ru_inblock * BLOCK / 1e6)


def files_opened(command: list[str]) -> int:
    """Folders count too, and so do the children's files."""
    with tempfile.NamedTemporaryFile("r") as calls:
        only_opens = ["--seccomp-bpf", "-e", "trace=?open,openat", "-e", "signal=none"]
        measure(["strace", "-fqq", "--successful-only", *only_opens, "-o", calls.name, *command])
        return sum("open" in line for line in calls)


def files_of(python: str) -> list[str]:
    code = "import sys; print(*{sys.prefix, sys.base_prefix}, sep='\\n')"
    prefixes = subprocess.check_output([python, "-c", code], text=True).splitlines()
    return [
        os.path.join(folder, name)
        for prefix in prefixes
        for folder, _, names in os.walk(prefix)
        for name in names
    ]


def drop_from_page_cache(files: list[str]) -> None:
    for path in files:
        with suppress(OSError), open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def interleaved(
    commands: dict[str, list[str]], runs: int, dropped: list[str]
) -> dict[str, list[Cost]]:
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            drop_from_page_cache(dropped)
            costs[name].append(measure(command))
    return costs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has torch and JAX, both healthy")
    parser.add_argument("--gpuwhy", default=str(Path(__file__).parent.parent / "build/gpuwhy"))
    parser.add_argument("--env-doctor", help="its script, which that interpreter will run")
    parser.add_argument(
        "--program",
        nargs=2,
        metavar=("SCRIPT", "IMPORTS"),
        help="check this script instead, beside Python code that makes its imports",
    )
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--cold-runs", type=int, default=3)
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    # Without its bytecode the import would be several times slower than it is for a user.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    rivals = {IMPORT: [options.python, "-c", IMPORT]}
    if options.env_doctor:
        rivals[PEER] = [options.python, options.env_doctor, "check"]
    check = [options.gpuwhy, "--python", options.python]
    own = {"gpuwhy --imports torch,jax": [*check, "--imports", "torch,jax"], "gpuwhy": check}
    if options.program:
        rivals = {PROGRAM: [options.python, "-c", options.program[1]]}
        own = {"gpuwhy SCRIPT": [*check, options.program[0]]}
    most = MOST_FOR_PROGRAM if options.program else MOST_MEGABYTES
    commands = rivals | own

    interleaved(commands, 1, [])  # Fills the page cache, and writes Python's bytecode.
    warm = interleaved(commands, options.runs, [])
    os.sync()  # A page that is not yet written cannot be dropped.
    cold = interleaved(commands, options.cold_runs, [options.gpuwhy, *files_of(options.python)])

    took = {name: median(each.milliseconds for each in warm[name]) for name in commands}
    memory = {name: max(each.resident_megabytes for each in warm[name]) for name in commands}
    print("| Command | Time | Of that, waiting | Peak memory | Opened | Cold | Read from disk |")
    print("|---|---|---|---|---|---|---|")
    for name, command in commands.items():
        print(
            f"| `{name}` | {took[name]:,.0f} ms",
            f"| {median(each.asleep_milliseconds for each in warm[name]):,.0f} ms",
            f"| {memory[name]:,.0f} MB | {files_opened(command):,}",
            f"| {median(each.milliseconds for each in cold[name]):,.0f} ms",
            f"| {median(each.disk_megabytes for each in cold[name]):,.0f} MB |",
        )
    shortfalls = [f"{name} takes too much memory" for name in own if memory[name] >= most]
    for name in own:
        for rival in rivals:
            ratio = took[rival] / took[name]
            print(f"`{name}` is {ratio:.0f} times faster than `{rival}`")
            if ratio < NEEDED_RATIOS[rival]:
                shortfalls.append(f"{name} is not {NEEDED_RATIOS[rival]} times faster than {rival}")
    if shortfalls:
        raise SystemExit("\n".join(shortfalls))


if __name__ == "__main__":
    main()
