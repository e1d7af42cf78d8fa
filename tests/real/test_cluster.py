"""Failure C, on a real install, through a real sshd and a real Slurm."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cases import CASES
from cli.toy import Result
from sandbox import Sandbox, stand_in

C = next(case for case in CASES if case.name == "C")
STOPPED = """
gpuwhy --on slurm --setup 'sleep 600' &
until squeue -h | grep -q ' {state} '; do sleep 0.2; done
sleep {pause}; kill -9 $!
for second in $(seq 30); do [ -n "$(squeue -hn gpuwhy)" ] && sleep 1; done
squeue -hn gpuwhy; pgrep -fx 'sleep 600'; ls /tmp/gpuwhy.* /dev/shm/gpuwhy.* 2>/dev/null
"""
LINES = {
    "login": "gpuwhy --json",
    "ssh": "gpuwhy --json --on ssh:gpu1,gpu2,gpu3,dead,hung --timeout 20",
    "ssh as text": "gpuwhy --on ssh:gpu1,gpu2,gpu3,dead",
    "one GPU": "gpuwhy --json --on slurm",
    "two nodes": "gpuwhy --json --on 'slurm:-N 2'",
    "inside a job": "salloc -N 2 --gres=gpu:1 gpuwhy --json --on slurm",
    "snapshot": "gpuwhy snapshot --on slurm | gpuwhy --json --from -",
    "stopped while running": STOPPED.format(state="R", pause=4),
    "stopped while queueing": "sbatch -Q -o /dev/null -N 2 --gres=gpu:1 --wrap 'sleep 500'\n"
    "until squeue -h | grep -q ' R '; do sleep 0.2; done" + STOPPED.format(state="PD", pause=1),
}

pytestmark = [
    pytest.mark.parametrize("install", [C.install], indirect=True),
    pytest.mark.skipif(
        os.getuid() != 0 or not all(map(shutil.which, ["sshd", "slurmctld", "slurmd", "munged"])),
        reason="needs root, sshd, Slurm and munge",
    ),
]


@pytest.fixture(scope="module")
def results(install):
    sandbox = Sandbox(install)
    C.prepare(sandbox)
    path = f"{os.environ['GPUWHY_BUILD']}:{sandbox.variables['PATH']}:/usr/sbin"
    done = subprocess.run(
        [
            *("unshare", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"),
            *(sys.executable, Path(__file__).with_name("cluster.py"), stand_in()),
        ],
        input=json.dumps(LINES),
        cwd=sandbox.folder,
        env={"PATH": path, "HOME": str(sandbox.folder), "CONDA_PREFIX": str(sandbox.prefix)},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    sandbox.discard()
    assert done.returncode == 0, done.stderr
    return {name: Result(*each) for name, each in json.loads(done.stdout).items()}


def answers(result):
    assert result.status == 1, result
    return [
        (node["node"], node.get("group"), [each["code"] for each in node["findings"]])
        for node in result.report["nodes"]
    ]


def test_the_login_node_is_unknown(results):
    assert (results["login"].status, results["login"].findings) == (3, [])


def test_over_ssh_the_node_with_another_driver_stands_out(results):
    missing = ["library-missing"]
    assert answers(results["ssh"]) == [
        *(("gpu2", 1, missing), ("gpu1", 2, missing), ("gpu3", 2, missing)),
        *(("dead", None, []), ("hung", None, [])),
    ]
    progress = results["ssh"].errors
    assert progress.index("gpu3 has answered") < progress.index("hung gave no answer")
    print(results["ssh as text"].text)
    assert "550.54.14" in results["ssh as text"].text.partition("== on")[0]


def test_slurm_is_asked_for_one_gpu(results):
    assert answers(results["one GPU"]) == [("gpu1", 1, ["library-missing"])]
    assert "queueing" in results["one GPU"].errors
    assert results["snapshot"].findings == ["error library-missing"]


@pytest.mark.parametrize("name", ["two nodes", "inside a job"])
def test_slurms_two_nodes_differ(results, name):
    missing = ["library-missing"]
    assert answers(results[name]) == [("gpu1", 1, missing), ("gpu2", 2, missing)]


@pytest.mark.parametrize("name", ["stopped while running", "stopped while queueing"])
def test_a_stopped_gpuwhy_leaves_nothing_behind(results, name):
    assert "queueing" in results[name].errors
    assert results[name].text == ""
