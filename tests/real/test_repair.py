"""Applies the first fix of each real case, starts the real framework, and takes the fix back."""

import contextlib
import json
import os
import re
import shutil
import signal
from collections import defaultdict
from pathlib import Path
from unittest import mock

from case import NVIDIA_LIBRARY
from every_case import for_every_case, prepared
from installs import WORKSPACE, run
from test_real import GPUWHY, observe
from trees import hashes

RESULTS = Path(__file__).with_name("repairs.tsv")
NOBODY = 65534
THE_FIVE = ("A", "B", "B-confirmed", "C", "D", "E")
FOR_INSTALLERS = re.compile(r"UV_|PIP_|CONDA_|MAMBA_|SSL_|\w+_CA_|CONDARC|(?i:\w+_proxy)")
# What `fix` cannot repair, and the words that its first fix must have.
IN_WORDS = {
    "no-driver": "",
    "real-driver-without-a-gpu": "a GPU",
    "card-held-by-another": "wait for it",
    "extension-with-nvcc-13": "a toolkit for CUDA 12.4",
}
# The makers' own indexes may be out of reach, so no test depends on them.
ONLY_THE_DEFAULT_INDEX = """#!/bin/sh
case "$*" in *://*) echo "only the default index may be used" >&2; exit 1;; esac
exec "$0.real" "$@"
"""
THE_SAME_FOR_PIP = """import sys
if any("://" in word for word in sys.argv):
    sys.exit("only the default index may be used")
"""


def give_installers(sandbox):
    tools = sandbox.folder / "tools"
    tools.mkdir()
    for name in ("uv", "micromamba"):
        shutil.copy(shutil.which(name), tools)
    (tools / "uv").rename(tools / "uv.real")
    sandbox.write("tools/uv", ONLY_THE_DEFAULT_INDEX, 0o755)
    for main in sandbox.prefix.glob("lib/python3.*/site-packages/pip/__main__.py"):
        sandbox.write(main, THE_SAME_FOR_PIP + main.read_text())
    sandbox.variables["PATH"] += f":{tools}"
    sandbox.variables |= {
        name: os.environ[name] for name in os.environ if FOR_INSTALLERS.match(name)
    }
    # conda's solver asks nvidia-smi, which the stand-in driver lacks.
    major, minor = divmod(int(sandbox.variables.get("STAND_IN_CUDA", "13020")), 1000)
    sandbox.variables |= {
        "UV_CACHE_DIR": WORKSPACE / "uv",
        "CONDA_OVERRIDE_CUDA": f"{major}.{minor // 10}",
    }
    # conda appends to these, and they are hard links into the install that all cases share.
    for name in ("conda-meta/history", ".messages.txt"):
        if (log := sandbox.prefix / name).exists():
            sandbox.write(log, log.read_bytes())


@contextlib.contextmanager
def without_root(sandbox):
    """The user owns the environment and nothing else, and has no capability inside the sandbox."""
    is_root = os.getuid() == 0
    sandbox.variables |= {"UV_CACHE_DIR": sandbox.folder / "cache", "PIP_NO_CACHE_DIR": "1"}
    mounts = sandbox.inside
    sandbox.inside = [*mounts, "unshare", "-U", f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
    # The files are hard links into the shared install and uv's cache. Through this copy, those
    # that the case deletes go back to their owner too.
    held = sandbox.folder.with_name(f"{sandbox.folder.name}.held")
    if is_root:
        run("cp", "-alfT", sandbox.folder, held)
        sandbox.outside = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        run("chown", "-hR", f"{NOBODY}:{NOBODY}", sandbox.folder)
    try:
        assert sandbox.run("id", "-u").stdout == f"{NOBODY}\n"
        assert sandbox.run("test", "-w", "/usr/lib").returncode == 1
        yield
    finally:
        sandbox.inside, sandbox.outside = mounts, []
        if is_root:
            run("chown", "-hR", "0:0", sandbox.folder, held)
            shutil.rmtree(held)


def assert_one_release_of_each(mapped):
    folders = defaultdict(set)
    for path in map(Path, mapped):
        if NVIDIA_LIBRARY.match(path.name):
            stem, _, version = path.name.partition(".so")
            family = "libcudnn" if stem.startswith("libcudnn") and "-" not in stem else stem
            folders[family, "".join(version.split(".")[:2])].add(path.parent)
    assert {family: places for family, places in folders.items() if len(places) > 1} == {}


def start_without_symptom(case, sandbox):
    for name in ("allocations", "truth.json"):
        (sandbox.folder / name).unlink(missing_ok=True)
    truth = observe(case, sandbox)
    printed = f"{truth['printed']}\nstatus {truth['status']}"
    assert not case.symptom or not re.search(case.symptom, printed), printed
    return truth, printed


def how_far(case, sandbox):
    """Starts the real program, which must get past the step where it failed."""
    truth, printed = start_without_symptom(case, sandbox)
    if "ordinal_to_type_map_" in printed and int(sandbox.variables.get("STAND_IN_COUNT", 1)) > 1:
        # The stand-in has one context for all its GPUs, on which XLA aborts in some runs. That is
        # after JAX has checked the libraries and taken its pool. The rest must hold on one GPU.
        assert (truth["status"], "pool" in truth) == (-signal.SIGABRT, True), printed
        with mock.patch.dict(sandbox.variables, STAND_IN_COUNT="1"):
            truth, printed = start_without_symptom(case, sandbox)
        assert truth["on_gpu"], printed
    assert (truth["status"], "raised" in truth) == (0, False), printed
    assert_one_release_of_each(truth["first-use"])
    reached = [
        "+".join(truth["on_gpu"]) or "import",
        *["the step that failed"] * bool(case.afterwards),
    ]
    return " and ".join(reached)


def with_launch_repaired(case, sandbox, *flags):
    command = ["python", "train.py"] if case.script else []
    imports = ["--imports", case.imports] if case.imports else []
    printed = sandbox.run(
        GPUWHY, "run", "--print", "--python", sandbox.python, *flags, *imports, "--", *command
    )
    assert printed.returncode == 0, printed.stderr
    if not printed.stdout or "error[" in printed.stderr:
        return "-"
    print(printed.stderr)
    listing = sandbox.run("/bin/sh", "-c", f"{printed.stdout}exec /usr/bin/env -0").stdout
    before = sandbox.variables
    sandbox.variables = dict(each.split("=", 1) for each in listing.split("\0") if each)
    try:
        return how_far(case, sandbox)
    finally:
        sandbox.variables = before


def can_be_installed(fix):
    return not any("://" in word for command in fix.get("commands", []) for word in command)


def with_lasting_repair(case, sandbox, report):
    fix = [GPUWHY, "fix", "--python", sandbox.python, *case.arguments()]
    # A compiler is no repair until it has been fetched.
    repair = report.get("repair", {"env": "CC"})
    if not can_be_installed(repair):
        # The makers' indexes may be out of reach, so the first fix from PyPI is run as printed.
        fixes = (each for each in report["findings"][0]["fixes"] if "commands" in each)
        if (other := next(filter(can_be_installed, fixes), None)) is None:
            return "only from another index", "-"
        for command in other["commands"]:
            assert sandbox.run(*command).returncode == 0
        return "its commands", how_far(case, sandbox)
    before = hashes(sandbox.prefix)
    with without_root(sandbox) if case.name in THE_FIVE else contextlib.nullcontext():
        applied = sandbox.run(*fix, "--apply", "--yes")
    print(applied.stderr, applied.stdout)
    assert applied.returncode == 0
    reached = how_far(case, sandbox)
    undone = sandbox.run(*fix, "--undo")
    assert undone.returncode == 0, undone.stderr
    assert hashes(sandbox.prefix).items() ^ before.items() == set()
    kinds = ["packages"] * ("commands" in repair) + ["hook"] * ("env" in repair)
    return " and ".join(kinds), reached


def record(name, *columns):
    rows = dict(line.split("\t", 1) for line in RESULTS.read_text().splitlines()[1:])
    rows[name] = "\t".join(columns)
    lines = [
        "case\tlasting repair\tstarted after it\tstarted under run",
        *(f"{key}\t{rows[key]}" for key in sorted(rows)),
    ]
    RESULTS.write_text("\n".join(lines) + "\n")


@for_every_case
def test_repair(install, case):
    sandbox = prepared(case)
    give_installers(sandbox)
    print(sandbox.run(GPUWHY, "--python", sandbox.python, *case.arguments()).stdout)
    report = json.loads(
        sandbox.run(GPUWHY, "fix", "--json", "--python", sandbox.python, *case.arguments()).stdout
    )
    under_run = with_launch_repaired(
        case, sandbox, *["--unsafe-fixes"] * (case.name in THE_FIVE[:3])
    )
    if not case.findings:
        assert (under_run, "repair" in report) == ("-", False)
    elif case.name in IN_WORDS:
        assert "repair" not in report
        assert IN_WORDS[case.name] in report["findings"][0]["fixes"][0]["summary"]
        outcome = ("none", "-")
    else:
        outcome = with_lasting_repair(case, sandbox, report)
    if case.findings and os.environ.get("GPUWHY_REAL_RECORD"):
        record(case.name, *outcome, under_run)
    sandbox.discard()
