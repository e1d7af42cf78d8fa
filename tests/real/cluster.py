"""A real sshd and a real Slurm of two nodes. Run it in new network, mount and process namespaces.

It starts them, runs each shell line of the JSON on standard input on the login node, and prints
what each gave. All that it started ends with it.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

HOME = Path("/run/cluster")
NODES = {"gpu1": ("127.0.0.2", "595.58.03"), "gpu2": ("127.0.0.3", "550.54.14")}
SLURM = f"""
ClusterName=test
SlurmctldHost=login(127.0.0.1)
SlurmUser=root
AuthInfo=socket={HOME}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
GresTypes=gpu
SlurmdParameters=config_overrides
StateSaveLocation={HOME}/state
SlurmdSpoolDir={HOME}/spool-%n
SlurmctldPidFile={HOME}/slurmctld.pid
SlurmdPidFile={HOME}/%n.pid
TaskProlog={HOME}/prolog
NodeName=gpu1 NodeHostname=login NodeAddr=127.0.0.1 Port=7001 Gres=gpu:1
NodeName=gpu2 NodeHostname=login NodeAddr=127.0.0.1 Port=7002 Gres=gpu:1
PartitionName=gpu Nodes=ALL Default=YES State=UP
"""


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def start(*command):
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def write(name, text, mode=0o644):
    (HOME / name).write_text(text)
    (HOME / name).chmod(mode)
    return HOME / name


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def start_ssh(driver):
    run("ssh-keygen", "-qN", "", "-t", "ed25519", "-f", HOME / "key")
    Path("/run/sshd").mkdir()
    hosts = {**NODES, "gpu3": ("127.0.0.4", NODES["gpu1"][1])}
    for name, (address, version) in hosts.items():
        run("ip", "address", "add", f"{address}/8", "dev", "lo")
        settings = (
            f"ListenAddress {address}\nHostKey {HOME}/key\nAuthorizedKeysFile {HOME}/key.pub\n"
            "StrictModes no\nPidFile none\n"
            f"SetEnv HOME={HOME} LD_LIBRARY_PATH={driver} STAND_IN_DRIVER={version}\n"
        )
        start("/usr/sbin/sshd", "-Def", write(f"sshd-{name}", settings))
    addresses = {name: each[0] for name, each in hosts.items()}
    addresses |= {"dead": "127.0.0.8", "hung": "127.0.0.9"}
    client = "".join(f"Host {name}\nHostName {each}\n" for name, each in addresses.items())
    client += f"Host *\nIdentityFile {HOME}/key\nStrictHostKeyChecking no\n"
    client += "UserKnownHostsFile /dev/null\n"
    run("mount", "--bind", write("ssh_config", client), "/etc/ssh/ssh_config")


def start_slurm(driver):
    (HOME / "state").mkdir()
    key = write("munge.key", os.urandom(32).hex(), 0o600)
    start(
        *("/usr/sbin/munged", "-Ff", f"--key-file={key}", f"--socket={HOME}/munge.socket"),
        *(f"--pid-file={HOME}/munge.pid", f"--seed-file={HOME}/munge.seed"),
    )
    wait_until((HOME / "munge.socket").exists)
    versions = "".join(
        f"{name}) echo export STAND_IN_DRIVER={each[1]};; " for name, each in NODES.items()
    )
    prolog = f"echo export LD_LIBRARY_PATH={driver}\ncase $SLURMD_NODENAME in {versions}esac\n"
    write("prolog", f"#!/bin/sh\n{prolog}", 0o755)
    write("gres.conf", "Name=gpu File=/dev/full\n")
    os.environ["SLURM_CONF"] = str(write("slurm.conf", SLURM))
    start("/usr/sbin/slurmctld", "-D")
    for name in NODES:
        start("/usr/sbin/slurmd", "-D", "-N", name)
    wait_until(lambda: subprocess.getoutput("sinfo -hNo %T").split() == ["idle", "idle"])


def main(driver):
    assert os.getpid() == 1, "this changes the machine that it runs on"
    socket.sethostname("login")
    run("ip", "link", "set", "lo", "up")
    for folder in (Path("/run"), *Path("/usr/local").glob("cuda*")):
        run("mount", "-t", "tmpfs", "-o", "mode=755", "none", folder)
    HOME.mkdir()
    run("mount", "--bind", write("hosts", "127.0.0.1 localhost login\n"), "/etc/hosts")
    run("mount", "--bind", "/dev/null", "/etc/ld.so.cache")
    start_ssh(driver)
    start_slurm(driver)
    results = {}
    with socket.create_server(("127.0.0.9", 22)):
        for name, line in json.load(sys.stdin).items():
            done = subprocess.run(
                ["bash", "-c", line], capture_output=True, text=True, timeout=180, check=False
            )
            results[name] = (done.returncode, done.stdout, done.stderr)
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
