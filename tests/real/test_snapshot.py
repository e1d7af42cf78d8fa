"""Each real case gives the same findings from its snapshot, with the environment deleted."""

import json
import os
import subprocess
from pathlib import Path

from every_case import for_every_case, prepared
from schemas import valid

GPUWHY = Path(os.environ["GPUWHY_BUILD"]) / "gpuwhy"


@for_every_case
def test_snapshot(install, case):
    sandbox = prepared(case)
    arguments = ["--python", sandbox.python, *case.arguments()]
    live = sandbox.run(GPUWHY, *arguments, "--json").stdout
    taken = sandbox.run(GPUWHY, "snapshot", *arguments)
    sandbox.discard()
    assert taken.returncode == 0, taken.stderr
    valid("snapshot", taken.stdout)
    print(f"{len(taken.stdout)} bytes")
    assert len(taken.stdout) < 1_000_000
    assert str(sandbox.folder) not in taken.stdout

    command = [GPUWHY, "--from", "-", "--json"]
    answer = subprocess.run(
        command, input=taken.stdout, capture_output=True, text=True, env={}, check=False
    )
    report = valid("report", answer.stdout)
    live = live.replace(str(sandbox.folder), "/home/USER").replace("process 4242", "process 1")
    assert report["findings"] == json.loads(live)["findings"]
    assert report["verdict"] == json.loads(live)["verdict"]
    assert [each["name"] for each in report["loads"]] == [
        each["name"] for each in json.loads(live)["loads"]
    ]
