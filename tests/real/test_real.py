"""Installs real packages, breaks them, and holds gpuwhy against what really happens."""

import gzip
import json
import os
import re
import shutil
from pathlib import Path

from case import assert_report_meets, expectations
from every_case import for_every_case, prepared
from installs import WORKSPACE
from sandbox import SANDBOXES, stand_in

HERE = Path(__file__).resolve().parent
GPUWHY = Path(os.environ["GPUWHY_BUILD"]) / "gpuwhy"
SMALLEST_POOL = 256 << 20


def observe(case, sandbox):
    result, allocations, programs = (
        sandbox.folder / name for name in ("truth.json", "allocations", "programs")
    )
    process = sandbox.run(
        *(
            shutil.which("strace"),
            "-fqq",
            "--seccomp-bpf",
            "-s4096",
            "-etrace=execve",
            "-esignal=none",
            "-o",
            programs,
        ),
        *("-E", f"LD_AUDIT={stand_in()}/audit.so", "-E", f"STAND_IN_LOG={allocations}"),
        *("-E", f"PYTHONPYCACHEPREFIX={WORKSPACE}/bytecode"),
        *(
            sandbox.python,
            shutil.copy(HERE / "start_up.py", sandbox.folder),
            result,
            "train.py" if case.script else "",
            case.afterwards,
        ),
        *filter(None, f"{case.imports},{case.later_imports}".split(",")),
    )
    truth = json.loads(result.read_text()) if result.exists() else {}
    truth |= {"printed": process.stderr, "status": process.returncode}
    if compilers := re.findall(r'execve\("([^"]*/ptxas)", \[[^]]*"-o"', programs.read_text()):
        truth["ptxas"] = os.path.normpath(compilers[0])
    if allocations.exists():
        taken = re.search(r"allocated (\d+) (\d+)", allocations.read_text())
        if taken and int(taken[1]) > SMALLEST_POOL:
            truth["pool"] = {"bytes": int(taken[1]), "granule": int(taken[2])}
    return truth


def assert_really_as_described(case, truth, report):
    if case.documented:
        return
    if case.symptom:
        assert re.search(case.symptom, f"{truth['printed']}\nstatus {truth['status']}"), truth[
            "printed"
        ]
    else:
        frameworks = {
            each["name"] for each in report["environment"]["frameworks"] if "cuda" in each
        }
        assert (truth["status"], "raised" in truth) == (0, False), truth["printed"]
        assert set(truth["on_gpu"]) >= frameworks - {"ctranslate2"}, truth["printed"]


def record(case, world, expected, printed):
    # A project is sought in every folder above, and those have no place in the recording.
    for folder in WORKSPACE.parents:
        for name in ("uv.lock", "poetry.lock"):
            world["facts"]["files"].pop(str(folder / name), None)
    text = json.dumps(
        {"imports": case.imports, "expected": expected, "world": world, "printed": printed},
        sort_keys=True,
    )
    text = text.replace(str(SANDBOXES), "/real/cases").replace(str(WORKSPACE), "/real")
    base = world["python"]["base_prefix"]
    if not base.startswith(("/usr", str(WORKSPACE))):
        text = text.replace(base, "/opt/python")
    (HERE.parent / "recordings" / f"{case.name}.json.gz").write_bytes(
        gzip.compress(text.encode(), mtime=0)
    )


@for_every_case
def test_case(install, case):
    sandbox = prepared(case)
    truth = observe(case, sandbox)

    command = [GPUWHY, "--python", sandbox.python, *case.arguments()]
    text = sandbox.run(*command).stdout
    print(text)
    report = json.loads(sandbox.run(*command, "--json", "--test-record", "world.json").stdout)
    assert_really_as_described(case, truth, report)
    expected = expectations(case, truth)
    assert_report_meets(report, text, expected)
    if os.environ.get("GPUWHY_REAL_RECORD"):
        record(
            case,
            json.loads((sandbox.folder / "world.json").read_text()),
            expected,
            truth["printed"],
        )
    sandbox.discard()
