"""`--on`, through an ssh and an srun that start their command on this machine."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cli.test_snapshot import ask
from elf_files import BUILD
from schemas import valid

# A node is a file of shell lines, which set it up or make it fail.
SSH = """#!/bin/sh
while [ "$1" != -- ]; do shift; done
echo "Welcome to $2"
. "$HOME/../nodes/$2"
cd "$HOME" && exec bash -s
"""
SRUN = """#!/bin/sh
echo "$@" >> "$HOME/srun"
export SLURMD_NODENAME=gpu1
for each; do case $each in --nodelist=*) SLURMD_NODENAME=${each#*=};; esac; done
. "$HOME/../nodes/$SLURMD_NODENAME"
exec bash -s
"""


@pytest.fixture
def cluster(toy):
    """Failure C: no cuDNN but that of a module, and no GPU on the login node."""
    toy.jax("0.4.9", "0.4.9+cuda12.cudnn88", cudnn=None)
    toy.cudnn("module", "8.9.2")
    toy.write("env/bin/ssh", SSH, 0o755)
    toy.write("env/bin/srun", SRUN, 0o755)
    toy.write("env/bin/scontrol", "#!/bin/sh\necho gpu1; echo gpu2", 0o755)
    working = f"export LD_LIBRARY_PATH={toy.variables.pop('LD_LIBRARY_PATH')}\n"
    for name, lines in {
        "gpu1": working,
        "gpu2": working,
        "gpu3": working + "export STAND_IN_DRIVER=550.54.14",
        "dead": "echo 'ssh: connect to host dead port 22: No route to host' >&2; exit 255",
        "hung": "exec sleep 60",
    }.items():
        toy.write(f"nodes/{name}", lines)
    (toy.root / "home/tmp").mkdir(parents=True)
    toy.variables["PATH"] += ":/usr/bin:/bin"
    toy.variables["TMPDIR"] = str(toy.root / "home/tmp")
    return toy


def test_nodes_are_grouped_with_the_odd_one_first(cluster):
    result = cluster.run("--on", "ssh:gpu1,gpu2,dead,gpu3", "--json")
    nodes = valid("report", result.text)["nodes"]
    groups = [(each["node"], each.get("group")) for each in nodes]
    assert (result.status, groups) == (1, [("gpu3", 1), ("gpu1", 2), ("gpu2", 2), ("dead", None)])
    assert [each["code"] for each in nodes[1]["findings"]] == ["library-missing"]
    assert "No route to host" in nodes[3]["unknowns"][0]["why"]
    assert "gpu2 has answered" in result.errors
    assert not list((cluster.root / "home/tmp").iterdir())


def test_what_is_posted_shows_the_difference_and_names_no_node(cluster):
    text = cluster.run("--on", "ssh:gpu1,jdoe@gpu3,gpu3", "--format", "markdown").text
    assert "550.54.14" in text
    assert "library-missing" in text
    assert [word for word in ("gpu1", "gpu3", "jdoe") if word in text] == []


def test_setup_runs_first_and_its_failure_is_told(cluster):
    setup = f"echo it\\'s loud\nLD_LIBRARY_PATH+=:{cluster.root}/module"
    result = cluster.run("--on", "slurm:-p gpu", "--setup", setup)
    assert (result.status, result.text.splitlines()[-1]) == (0, "ok: 1 node ok")
    assert "queueing" in result.errors
    assert "--gres=gpu:1 -p gpu bash -s" in (cluster.root / "home/srun").read_text()
    result = cluster.run("--on", "slurm", "--setup", "modul load cuda")
    assert (result.status, "modul: command not found" in result.text) == (3, True)


def test_inside_a_job_its_nodes_are_used(cluster):
    cluster.variables["SLURM_JOB_ID"] = "7"
    assert "== on gpu1 and gpu2" in cluster.run("--on", "slurm").text
    assert "--gres" not in (cluster.root / "home/srun").read_text()


def test_a_step_on_one_node_does_not_ask_for_all_the_jobs_gpus(cluster):
    cluster.variables |= {"SLURM_JOB_ID": "7", "SLURM_GPUS": "8"}
    for node in (cluster.root / "nodes").glob("gpu*"):
        node.write_text(node.read_text() + '\n[ -z "$SLURM_GPUS" ] || exit 1\n')
    assert "== on gpu1 and gpu2" in cluster.run("--on", "slurm").text


def test_a_snapshot_is_taken_there(cluster):
    snapshot = cluster.run("snapshot", "--on", "ssh:gpu1").text
    assert ask("--from", "-", "--json", stdin=snapshot).findings == ["error library-missing"]


def test_only_a_snapshot_without_a_gpu_points_to_the_nodes(cluster):
    if "NVIDIA card" in cluster.run().text:
        pytest.skip("this machine has a GPU, so it is no login node")
    assert "--on slurm" in cluster.run("snapshot").errors
    cluster.variables["LD_LIBRARY_PATH"] = str(BUILD / "tests/stand_in")
    assert cluster.run("snapshot").errors == ""


def test_a_node_that_hangs_is_told_as_such(cluster):
    result = cluster.run("--on", "ssh:hung", "--timeout", "1")
    assert (result.status, "hung: it did not answer within 1 s" in result.text) == (3, True)


def wait_until(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_a_killed_gpuwhy_leaves_no_process_and_no_file(cluster):
    mark = cluster.root / "pid"
    setup = f"sleep 60 & echo $! > {mark}; wait"
    command = cluster.command(BUILD / "gpuwhy", "--on", "ssh:gpu1", "--setup", setup)
    with subprocess.Popen(command, cwd=cluster.root) as gpuwhy:
        wait_until(lambda: mark.exists() and mark.read_text())
        os.kill(gpuwhy.pid, signal.SIGKILL)
    wait_until(lambda: has_ended(int(mark.read_text())))
    assert not list((cluster.root / "home/tmp").iterdir())


@pytest.mark.parametrize(
    "place", ["ssh:-oProxyCommand=id", "ssh:a;id", "ssh:a b", "ssh:$(id)", "ssh:", "slurm:id", "a"]
)
def test_a_host_cannot_become_an_option_or_a_command(place):
    result = ask(f"--on={place}")
    assert result.status == 2
    assert "is not" in result.errors or "is neither" in result.errors
