"""On each healthy real case, `run` changes no variable and `fix` proposes nothing."""

import json

import pytest

from cases import CASES
from test_recordings import load, replay


@pytest.mark.parametrize("name", sorted(case.name for case in CASES if not case.findings))
def test_a_healthy_case_is_left_alone(name, tmp_path):
    recording = load(name)
    arguments = ["--imports", recording["imports"]] if recording["imports"] else []
    launch = replay(recording["world"], tmp_path, "run", "--print", *arguments)
    assert (launch.returncode, launch.stdout, launch.stderr) == (0, "", "")
    report = json.loads(replay(recording["world"], tmp_path, "fix", "--json", *arguments).stdout)
    assert (report["verdict"], "repair" in report) == ("ok", False)
