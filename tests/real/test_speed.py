"""scripts/benchmark.py on the stand-in driver, without a network. Run it alone, with -s."""

import shutil
import sys
import time
from statistics import median

import pytest

from outputs import add_nvidia_smi, peer_variables, run_offline
from peers import PEERS
from sandbox import CHECKOUT, Sandbox
from test_real import GPUWHY

FINE_TUNE = CHECKOUT / "tests/real/fine_tune.py"
# What `vllm serve` has imported by the time that it reads its arguments.
SERVER_IMPORTS = "import vllm.entrypoints.cli.main, vllm.entrypoints.cli.serve"
# docs/figures.md has their figures, and says where the time goes.
KNOWN_TO_FALL_SHORT = ("conda-both-2024", "pypi-fine-tuning", "pypi-vllm")

# A real driver takes about half a second to start, and so does NVML.
for_both_drivers = pytest.mark.parametrize("start_ms", [0, 500])


def benchmark(sandbox, start_ms, variables, *arguments):
    # env-doctor searches the current folder.
    project = sandbox.write("project/train.py", "import torch, jax\n").parent
    result = run_offline(
        sandbox,
        *(shutil.which("env"), "--chdir", project, f"STAND_IN_START_MS={start_ms}", *variables),
        *(sys.executable, "-I", CHECKOUT / "scripts/benchmark.py", sandbox.python),
        *("--gpuwhy", GPUWHY, *arguments),
    )
    sandbox.discard()
    print(f"\n{sandbox.folder.name}, with a start of {start_ms} ms\n{result['stdout']}")
    assert "times faster" in result["stdout"], result["stderr"]
    shortfall = result["stderr"].strip()
    assert "too much memory" not in shortfall
    # No ratio is asked where both sides wait for the driver.
    if shortfall and start_ms == 0:
        assert sandbox.folder.name in KNOWN_TO_FALL_SHORT, shortfall
        pytest.xfail(shortfall)


@for_both_drivers
@pytest.mark.parametrize("install", ["pypi-both-current", "conda-both-2024"], indirect=True)
def test_check_is_far_faster_than_its_peer_and_the_import(install, start_ms):
    sandbox = Sandbox(install)
    add_nvidia_smi(sandbox)
    peer = next(each for each in PEERS if each.name == "env-doctor").folder(sandbox, install)
    variables = peer_variables(sandbox, install, peer)
    benchmark(sandbox, start_ms, variables, "--env-doctor", peer / "bin/env-doctor")


@for_both_drivers
@pytest.mark.parametrize("install", ["pypi-fine-tuning", "pypi-vllm"], indirect=True)
def test_check_is_far_faster_than_a_programs_imports(install, start_ms):
    sandbox = Sandbox(install)
    program = (
        (sandbox.prefix / "bin/vllm", SERVER_IMPORTS)
        if install == "pypi-vllm"
        else (FINE_TUNE, FINE_TUNE.read_text())
    )
    runs = ("--runs", "5", "--cold-runs", "1")
    benchmark(sandbox, start_ms, [], "--program", *program, *runs)


@pytest.mark.parametrize("install", ["pypi-vllm"], indirect=True)
def test_a_snapshot_of_vllm_takes_under_three_seconds(install):
    sandbox = Sandbox(install)
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        assert sandbox.run(GPUWHY, "snapshot", sandbox.prefix / "bin/vllm").returncode == 0
        seconds.append(time.perf_counter() - start)
    sandbox.discard()
    print(f"\nsnapshot: {median(seconds):.2f} s")
    assert median(seconds) < 3
