"""What a real case is, and how its report is held against the truth. Recordings use this too."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath

NVIDIA_LIBRARY = re.compile(r"lib(cu(?!rl|rses|ps\.)|nv(?!fuser)|nccl)")


@dataclass
class Case:
    name: str
    install: str
    imports: str = ""
    script: str = ""
    prepare: Callable = lambda sandbox: None
    variables: dict = field(default_factory=dict)
    # "severity code subject" for each finding, in order.
    findings: tuple = ()
    # Text that the report must hold, such as the guilty file.
    names: tuple = ()
    # What the real program prints. Without it, every framework must really reach the GPU.
    symptom: str = ""
    # Imports that the real run adds, where the script has them only inside a function.
    later_imports: str = ""
    # Code that the real run ends with, for what fails only after the start-up.
    afterwards: str = ""
    # Where no run without a GPU shows the fault: the source that the expectation rests on.
    documented: str = ""
    # False where the real program dies or wanders off, so that its map is no measure.
    compare_loads: bool = True

    def arguments(self):
        return [
            *(["train.py"] if self.script else []),
            *(["--imports", self.imports] if self.imports else []),
        ]


def expectations(case, truth):
    """All that a report is held against, in a form that a recording can keep."""
    expected = {"findings": list(case.findings), "names": list(case.names)}
    if case.compare_loads:
        at_import = truth.get("import", truth["first-use"])
        expected["loads"] = [
            ["import" if path in at_import else "first-use", path]
            for path in truth["first-use"]
            if NVIDIA_LIBRARY.match(PurePath(path).name)
        ]
    return expected | {name: truth[name] for name in ("ptxas", "pool") if name in truth}


def assert_report_meets(report, text, expected):
    findings = [
        f"{each['severity']} {each['code']} {each['subject']}" for each in report["findings"]
    ]
    assert findings == expected["findings"], text
    assert report["verdict"] != "unknown", text
    for name in expected["names"]:
        assert name in text, text
    if "loads" in expected:
        last = report["loads"][-1]["scenario"] if report["loads"] else ""
        loads = [
            [each["phase"], each["path"]] for each in report["loads"] if each["scenario"] == last
        ]
        assert loads == expected["loads"]
    if "ptxas" in expected or not findings:
        assert [tool["path"] for tool in report["tools"]] == (
            [expected["ptxas"]] if "ptxas" in expected else []
        )
    if "pool" in expected:
        (pool,) = (
            each["memory_pool"]
            for each in report["environment"]["frameworks"]
            if "memory_pool" in each
        )
        # Releases that map their pool with cuMemCreate round it up to the driver's 2 MiB.
        granule = expected["pool"]["granule"]
        assert -(-pool["bytes"] // granule) * granule == expected["pool"]["bytes"]
