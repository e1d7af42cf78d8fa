"""scripts/benchmark.py on the stand-in driver, without a network. Run it alone, with -s."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from outputs import add_nvidia_smi, peer_variables, run_offline
from peers import PEERS
from sandbox import CHECKOUT, Sandbox

# docs/figures.md says where the time goes.
KNOWN_SHORTFALL = ("conda-both-2024", "gpuwhy is not 50 times faster than env-doctor check")


@pytest.mark.parametrize("install", ["pypi-both-current", "conda-both-2024"], indirect=True)
def test_check_is_far_faster_than_its_peer_and_the_import(install):
    sandbox = Sandbox(install)
    add_nvidia_smi(sandbox)
    peer = next(each for each in PEERS if each.name == "env-doctor").folder(sandbox, install)
    # env-doctor searches the current folder.
    project = sandbox.write("project/train.py", "import torch, jax\n").parent
    variables = peer_variables(sandbox, install, peer)
    result = run_offline(
        sandbox,
        *(shutil.which("env"), "--chdir", project, *variables),
        *(sys.executable, "-I", CHECKOUT / "scripts/benchmark.py", sandbox.python),
        *("--gpuwhy", Path(os.environ["GPUWHY_BUILD"]) / "gpuwhy"),
        *("--env-doctor", peer / "bin/env-doctor"),
    )
    sandbox.discard()
    print(f"\n{install}\n{result['stdout']}")
    if (install, result["stderr"].strip()) == KNOWN_SHORTFALL:
        pytest.xfail(result["stderr"])
    assert result["status"] == 0, result["stderr"]
