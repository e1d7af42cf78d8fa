"""Holds `trace`, `--pid` and `probe` against real programs, compilers and drivers."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import PurePath

import pytest

from case import NVIDIA_LIBRARY
from cases import CASES
from every_case import for_every_case, prepared
from installs import WORKSPACE, wheel_part
from sandbox import stand_in
from test_real import GPUWHY, HERE

# gpuwhy reads the case's script below this line, while the run goes no further than the line.
RUN_START_UP = 'exec(open("start_up.py").read())\n'
# These are in a namespace of their own, which the process's list of its libraries leaves out.
AUDITOR = re.compile(r"/(audit|trace-\d+)\.so$")


def errors_of(report, excused):
    named = (
        f"{each['severity']} {each['code']} {each.get('subject')}" for each in report["findings"]
    )
    return sorted(each for each in named if each.startswith("error") and each not in excused)


def files_of(report, pid):
    return [each["path"] for each in report["loads"] if each["pid"] == pid]


def nvidia(paths):
    return [path for path in paths if NVIDIA_LIBRARY.match(PurePath(path).name)]


def read_json(path):
    return json.loads(path.read_text()) if path.exists() else None


def observe(case, sandbox):
    """One real run under `trace`, which has itself examined with --pid before it ends."""
    shutil.copy(HERE / "start_up.py", sandbox.folder)
    sandbox.write("observed.py", RUN_START_UP + case.script)
    imports = ["--imports", case.imports] if case.imports else []
    examiner = shlex.join([str(GPUWHY), "--json", "--all-loads", *imports])
    sandbox.variables |= {
        "LD_AUDIT": f"{stand_in()}/audit.so",
        "PYTHONPYCACHEPREFIX": f"{WORKSPACE}/bytecode",
        "START_UP_EXAMINER": f'{examiner} --pid "$1" > pid.json',
    }
    process = sandbox.run(
        *(GPUWHY, "trace", "--json", "-o", "trace.json", *imports, "--", sandbox.python),
        *("observed.py", "truth.json", "train.py" if case.script else "", case.afterwards),
        *filter(None, f"{case.imports},{case.later_imports}".split(",")),
    )
    print(process.stderr[-3000:])
    return [read_json(sandbox.folder / f"{name}.json") for name in ("truth", "trace", "pid")]


@for_every_case
def test_trace_and_pid(install, case):
    sandbox = prepared(case)
    truth, traced, running = observe(case, sandbox)
    errors = sorted(each for each in case.findings if each.startswith("error"))
    # A run may bear out what `check` could only warn of.
    warned = {each.replace("warning", "error", 1) for each in case.findings if case.symptom}
    excused = warned - set(errors)
    got = {"differences": traced["differences"], "errors": errors_of(traced, excused)}
    expected = {"differences": [], "errors": errors}
    # A program that dies on its way leaves no map of its own, and no process to examine.
    if running:
        mapped, pid = truth["first-use"], truth["pid"]
        seen = files_of(traced, pid)
        got |= {
            "traced": seen[: len(nvidia(mapped))] if case.afterwards else seen,
            "mapped": {path for path in files_of(running, pid) if not AUDITOR.search(path)},
            "differences with --pid": [
                each for each in running["differences"] if NVIDIA_LIBRARY.match(each["name"])
            ],
            "errors with --pid": errors_of(running, excused),
        }
        expected |= {
            "traced": nvidia(mapped),
            "mapped": set(filter(os.path.isfile, mapped)) - {running["processes"][0]["executable"]},
            "differences with --pid": [],
            "errors with --pid": errors,
        }
    else:
        assert case.symptom
    if not case.findings:
        got["verdicts"], expected["verdicts"] = (
            (traced["verdict"], running["verdict"]),
            ("ok", "ok"),
        )
    print(
        "compared:", list(got), *map(json.dumps, traced["findings"] + traced["unknowns"]), sep="\n"
    )
    wrong = {key: (got[key], expected[key]) for key in got if got[key] != expected[key]}
    sandbox.discard()
    assert wrong == {}


@pytest.mark.parametrize(
    "wheel",
    [
        "nvidia-cuda-nvcc-cu11==11.8.89",
        "nvidia-cuda-nvcc-cu12==12.9.86",
        "nvidia-cuda-nvcc==13.5.37",
    ],
)
def test_the_kernel_assembles_for_every_gpu(wheel, tmp_path):
    ptxas = next(wheel_part(wheel).rglob("bin/ptxas"))
    usage = subprocess.check_output([ptxas, "--help"], text=True)
    targets = sorted(set(map(int, re.findall(r"'sm_(\d+)'", usage))))
    assert len(targets) > 5
    print(wheel, targets)
    for target in targets:
        code = tmp_path / f"{target}.cubin"
        source = HERE.parent.parent / "data/threefry.ptx"
        subprocess.run([ptxas, source, "-o", code, f"-arch=sm_{target}"], check=True)
        assert b"threefry" in code.read_bytes()


def is_plain(case):
    return not case.findings and not case.variables and case.imports in ("jax", "torch", "cupy")


# The case, more variables, the steps that must not be ok, and the errors.
PROBES = [
    ("real-driver-without-a-gpu", {}, ["cuInit"], ["no-device"]),
    ("real-stub", {}, ["cuInit"], ["driver-stub"]),
    ("A", {}, ["cuDNN"], ["library-too-old"]),
    ("C", {}, ["cuDNN"], ["library-missing"]),
    (
        "D",
        {"STAND_IN_MODULE_MIB": "900"},
        ["ptxas", "module"],
        ["memory-preallocation", "ptxas-too-old"],
    ),
    *((case.name, {}, [], []) for case in CASES if is_plain(case)),
]
BY_NAME = {case.name: case for case in CASES}


@pytest.mark.parametrize(
    ("install", "case", "variables", "steps", "errors"),
    [
        pytest.param(
            BY_NAME[name].install, BY_NAME[name], *rest, id=f"{BY_NAME[name].install}:{name}"
        )
        for name, *rest in PROBES
    ],
    indirect=["install"],
)
def test_probe(install, case, variables, steps, errors):
    """The real libraries load and the real compilers compile. The stand-in answers for handles."""
    sandbox = prepared(case)
    sandbox.variables |= variables | {"LD_AUDIT": f"{stand_in()}/audit.so"}
    command = [GPUWHY, "probe", "--pool", "--json", "--python", sandbox.python, *case.arguments()]
    report = json.loads(sandbox.run(*command).stdout)
    print(*report["steps"], sep="\n")
    failed = [each["step"] for each in report["steps"] if each["result"] != "ok"]
    found = sorted(each["code"] for each in report["findings"] if each["severity"] == "error")
    # The stand-in runs no machine code, and the probe must not take that for a success.
    if any(
        each["step"] == "result" and "wrote nothing" in each["detail"] for each in report["steps"]
    ):
        assert "from that code" in [each.get("detail") for each in report["steps"]]
        failed.remove("result")
        found.remove("device-unavailable")
    assert (failed, found) == (steps, errors)
    sandbox.discard()
