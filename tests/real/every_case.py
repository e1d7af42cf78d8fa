"""For tests that go through all the real cases, one install after another."""

import pytest

from cases import CASES
from installs import INSTALLS
from sandbox import Sandbox

for_every_case = pytest.mark.parametrize(
    ("install", "case"),
    [
        pytest.param(name, case, id=f"{name}:{case.name}")
        for name in INSTALLS
        for case in CASES
        if case.install == name
    ],
    indirect=["install"],
)


def prepared(case):
    sandbox = Sandbox(case.install)
    case.prepare(sandbox)
    sandbox.variables |= case.variables
    sandbox.write("train.py", case.script)
    return sandbox
