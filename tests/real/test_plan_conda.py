"""Holds `plan` on an environment.yml against micromamba's choice of builds."""

import json
import os
import random
import re
import subprocess

import pytest

from installs import INSTALLS, WORKSPACE, pip_install
from sandbox import Sandbox
from test_plan import GPUWHY, ROWS, environment_of, plan

BUILDS = [(row[0].removeprefix("conda:"), *row[1:]) for row in ROWS if row[0].startswith("conda:")]
# Each with the CUDA that its driver supports.
TARGETS = [
    ("RTX 4090", "595.58.03", "13.2"),
    ("V100", "535.183.01", "12.2"),
    ("H100", "570.86.15", "12.8"),
    ("RTX 5090", "580.65.06", "13.0"),
    ("T4", "520.61.05", "11.8"),
]
TOO_OLD = ("1.6.", "1.7.", "1.8.", "1.9.")  # For the catalogue.
COMPANIONS = [
    "numpy",
    "numpy<2",
    "scipy",
    "torchvision",
    "cudnn",
    "cudnn=8",
    "cuda-version=12.6",
    "cuda-version<12.5",
    "cudatoolkit=11.8",
    "cuda-nvcc",
]
# The rest are in the catalogue only to tell which of these go together.
COMPARED = re.compile(r"jax|(py|lib)?torch|numpy|scipy|cuda|(lib)?cudnn|libcu(?!rl)|libnv|nccl")


def micromamba_chooses(file, cuda):
    process = subprocess.run(
        ["micromamba", "create", "--dry-run", "--json", "--no-rc", "-n", "planned", "-f", file],
        capture_output=True,
        text=True,
        env=os.environ
        | {"MAMBA_ROOT_PREFIX": str(WORKSPACE / "mamba"), "CONDA_OVERRIDE_CUDA": cuda},
        check=False,
    )
    answer = json.loads(process.stdout)
    assert answer["success"] or answer["solver_problems"], process.stderr
    known = {build[0] for build in BUILDS}
    links = answer.get("actions", {}).get("LINK", [])
    return {each["name"]: each for each in links if each["name"] in known} or None


def assert_same_choice(report, expected):
    ours = {each["name"]: each["version"] for each in report["plan"]["packages"]}
    assert {name: ours[name] for name in ours if COMPARED.match(name)} == {
        name: expected[name]["version"] for name in expected if COMPARED.match(name)
    }
    # The report names the frameworks' builds where it has no doubt of them.
    for unknown in report["unknowns"]:
        for name, build in re.findall(
            r"(?:gave|,|and) (jaxlib|pytorch) [\d.]+ (\w+)", unknown["why"]
        ):
            assert build == expected[name]["build"]


def generated(seed):
    """Specs for a Python, of which the builds that are named exist for it."""
    chance = random.Random(seed)
    python = chance.choice(["3.9", "3.10", "3.10", "3.11", "3.11", "3.12", "3.13"])

    def specs_for(name):
        tag = "py" + python.replace(".", "")
        builds = [each for each in BUILDS if each[0] == name and tag in each[3]]
        with_cuda = [each for each in builds if each[3].startswith("cuda")]
        _, version, _, build, *_ = chance.choice(
            chance.choice([builds, *[with_cuda or builds] * 4])
        )
        variant = re.match(r"cpu|cuda\d+", build)[0]
        forms = [f"={version}={variant}*"] * 4 + [
            f"={version}",
            f"={version}=cuda*",
            "=*=cuda*",
            "",
        ]
        return [name + chance.choice(forms)] + [chance.choice(["jax", f"jax={version}"])] * (
            name == "jaxlib"
        )

    names = chance.sample(["jaxlib", "pytorch"], chance.choice([1, 1, 2]))
    specs = [spec for name in names for spec in specs_for(name)]
    return (
        specs + chance.sample(COMPANIONS, chance.choice([0, 1, 1])),
        python,
        chance.choice(TARGETS),
    )


@pytest.mark.parametrize("seed", range(200))
def test_micromamba_chooses_alike_and_can_solve_every_repair(seed, tmp_path):
    specs, python, (gpu, driver, cuda) = generated(seed)
    file = environment_of(specs, python, tmp_path)
    arguments = (file, "--gpu", gpu, "--driver", driver)
    report, expected = plan(*arguments), micromamba_chooses(file, cuda)
    if expected and expected.get("pytorch", {}).get("version", "").startswith(TOO_OLD):
        assert report["verdict"] == "unknown"
    elif expected:
        assert_same_choice(report, expected)
    else:
        assert report["verdict"] in ("unknown", "broken"), specs
    if any("diff" in fix for finding in report["findings"] for fix in finding["fixes"]):
        plan(*arguments, "--write")
    elif advised := re.search(r"This would work: (.*?), from conda-forge", json.dumps(report)):
        lines = [*specs, *re.split(", | and ", advised[1])]
        environment_of(
            {re.split("[=<]", each)[0]: each for each in lines}.values(), python, tmp_path
        )
    else:
        return
    repaired, expected = plan(*arguments), micromamba_chooses(file, cuda)
    assert expected, file.read_text()
    assert_same_choice(repaired, expected)
    assert repaired["verdict"] in ("ok", "warning")


@pytest.mark.parametrize("install", ["conda-jax-current"], indirect=True)
def test_a_pip_section_that_breaks_conda_s_libraries_is_not_called_healthy(install, tmp_path):
    sandbox, wanted = Sandbox(install), INSTALLS[install]
    pip_install(sandbox.prefix, "torch==2.5.1")
    file = environment_of([*wanted.specs.split(), "pip: [torch==2.5.1]"], wanted.python, tmp_path)
    for imports in ("jax,torch", "torch,jax"):
        target = ["--gpu", "A100", "--driver", "595.58.03", "--imports", imports]
        checked = sandbox.run(GPUWHY, "--python", sandbox.python, "--json", *target)
        assert json.loads(checked.stdout)["verdict"] == "broken"
        planned = plan(file, *target)
        assert planned["verdict"] in ("unknown", "broken")
        assert not any("diff" in fix for each in planned["findings"] for fix in each["fixes"])
        codes = [
            {each["code"] for each in report["findings"]}
            for report in (planned, json.loads(checked.stdout))
        ]
        assert codes[0] <= codes[1], imports
    sandbox.discard()
