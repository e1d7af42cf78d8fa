"""Breaks whole stacks, makes the first repair, and asks Python and uv whether it did any harm."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from breakages import BREAKAGES
from every_case import prepared
from installs import WORKSPACE
from test_real import GPUWHY
from test_repair import give_installers, how_far, with_launch_repaired

HERE = Path(__file__).parent
RESULTS = HERE / "harm.tsv"


def importable(sandbox):
    script = shutil.copy(HERE / "import_everything.py", sandbox.folder / "tools")
    return set(re.findall(r"(?m)^imports (\S+)", sandbox.run(sandbox.python, script).stdout))


def conflicts(sandbox):
    said = sandbox.run("uv", "pip", "check", "--python", sandbox.python).stderr
    assert "Checked" in said, said
    return set(re.findall(r"The package `(.*?)` (requires `[\w-]+|is broken|has multiple)", said))


def files_of(sandbox):
    paths = (Path(at, name) for at, _, names in os.walk(sandbox.prefix) for name in names)
    return {path: (path.lstat().st_ino, path.lstat().st_mtime_ns) for path in paths}


def record(*columns):
    rows = {tuple(line.split("\t")[:2]): line for line in RESULTS.read_text().splitlines()[1:]}
    rows[columns[:2]] = "\t".join(columns)
    heading = "stack\tbreakage\toutcome\tmodules that imported before\tand after"
    RESULTS.write_text("\n".join([heading, *sorted(rows.values())]) + "\n")


@pytest.mark.parametrize(
    ("install", "breakage"),
    [
        pytest.param(each.case.install, each, id=f"{each.case.install}:{each.case.name}")
        for each in BREAKAGES
    ],
    indirect=["install"],
)
def test_the_first_repair_does_no_harm(install, breakage):
    case = breakage.case
    sandbox = prepared(case)
    give_installers(sandbox)
    sandbox.variables["PYTHONPYCACHEPREFIX"] = WORKSPACE / "bytecode"
    arguments = ["--python", sandbox.python, "train.py", *breakage.flags]
    text = sandbox.run(GPUWHY, *arguments).stdout
    print(text)
    findings = json.loads(sandbox.run(GPUWHY, "--json", *arguments).stdout)["findings"]
    assert tuple(each["code"] for each in findings) == case.findings
    assert breakage.fix in findings[0]["fixes"][0]["summary"]
    assert all(name in text for name in case.names)

    worked, clashed, files = importable(sandbox), conflicts(sandbox), files_of(sandbox)
    applied = sandbox.run(GPUWHY, "fix", "--apply", "--yes", "--json", *arguments)
    print(applied.stderr)
    if applied.returncode != 2 and json.loads(applied.stdout)["change"]["state"] == "applied":
        assert applied.returncode == 0
        outcome = "repaired"
        how_far(case, sandbox)
    else:
        assert files_of(sandbox) == files
        outcome = "refused" if with_launch_repaired(case, sandbox) == "-" else "launch"
    works = importable(sandbox) if outcome == "repaired" else worked
    assert "to-the-end" in works
    assert worked - works == set(breakage.dropped)
    assert conflicts(sandbox) - clashed == set()
    assert outcome == breakage.outcome
    if os.environ.get("GPUWHY_REAL_RECORD"):
        record(install, case.name, outcome, str(len(worked) - 1), str(len(works) - 1))
    sandbox.discard()
