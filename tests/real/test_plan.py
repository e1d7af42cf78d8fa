"""Holds `plan` against uv's choice of releases, and against `check` on what is then installed."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from installs import INSTALLS, WORKSPACE
from sandbox import Sandbox

GPUWHY = Path(os.environ["GPUWHY_BUILD"]) / "gpuwhy"
RELEASES = Path(__file__).resolve().parents[2] / "data/catalogue/releases.tsv"
ROWS = [line.split("\t") for line in RELEASES.read_text().splitlines()[1:]]
KNOWN = {row[0] for row in ROWS}
DATE = RELEASES.read_text()[2:12]
TARGETS = [("RTX 4090", "595.58.03"), ("V100", "535.183.01"), ("H100", "570.86.15")]
COMPANIONS = [
    "torchvision",
    "torchaudio",
    "numpy<2",
    "numpy",
    "scipy",
    "tensorflow[and-cuda]",
    "cupy-cuda12x",
    "onnxruntime-gpu",
    "ctranslate2",
    "bitsandbytes",
]


def plan(*arguments):
    return json.loads(
        subprocess.run(
            [GPUWHY, "plan", "--json", *arguments], capture_output=True, check=False
        ).stdout
    )


def environment_of(specs, python, folder):
    file = folder / "environment.yml"
    lines = "".join(f"  - {spec}\n" for spec in [f"python={python}", *specs])
    file.write_text(f"channels:\n  - conda-forge\ndependencies:\n{lines}")
    return file


def uv_pins(specs, python, cpu):
    process = subprocess.run(
        [
            *("uv", "pip", "compile", "-q", "--no-build", "--no-annotate", "--no-header", "-"),
            *("--python-version", f"{python}.99", "--python-platform", f"{cpu}-manylinux_2_35"),
            *("--exclude-newer", DATE),
        ],
        input="\n".join(specs),
        capture_output=True,
        text=True,
        env=os.environ | {"UV_CACHE_DIR": str(WORKSPACE / "uv")},
        check=False,
    )
    return dict(line.split("==") for line in process.stdout.split())


def uv_chooses(specs, python, cpu):
    pins = uv_pins(specs, python, cpu)
    return {name: version for name, version in pins.items() if name in KNOWN} or None


def generated(seed):
    """Specs for a Python, of which the releases that are named have wheels for it."""
    chance = random.Random(seed)
    python = chance.choice(["3.9", "3.10", "3.11", "3.12", "3.13"])

    # jax 0.4.13 has no wheel, and uv is to build nothing.
    def spec(name, like):
        tag = "cp" + python.replace(".", "")
        versions = sorted(
            {
                row[1]
                for row in ROWS
                if row[0] == like
                and not row[5]
                and tag in row[6]
                and "yanked" not in row[4]
                and row[1] != "0.4.13"
            }
        )
        relation = chance.choice(["", "", "==", "==", "<=", ">="])
        return name + (relation and relation + chance.choice(versions))

    frameworks = [
        spec("torch", "torch"),
        spec(chance.choice(["jax[cuda12]", "jax[cuda12]", "jax"]), "jaxlib"),
    ]
    specs = chance.sample(frameworks, chance.choice([1, 2, 2])) + chance.sample(
        COMPANIONS, chance.choice([0, 1, 1])
    )
    return specs, python, chance.choice(["x86_64"] * 5 + ["aarch64"]), chance.choice(TARGETS)


@pytest.mark.parametrize("seed", range(240))
def test_uv_chooses_alike_and_can_install_every_repair(seed, tmp_path):
    specs, python, cpu, (gpu, driver) = generated(seed)
    expected = uv_chooses(specs, python, cpu)
    if expected is None:
        pytest.skip(f"PyPI cannot serve {specs}")
    report = plan(
        *specs, "--python-version", python, "--platform", cpu, "--gpu", gpu, "--driver", driver
    )
    ours = {each["name"]: each["version"] for each in report["plan"]["packages"]}
    if python == "3.9" and expected.get("torch") == "2.0.1":
        # uv starts over on meeting releases for later Pythons, so it is spared those.
        others = [
            f"{name}<={version}"
            for name, version in uv_pins(specs, python, cpu).items()
            if name not in KNOWN
        ]
        limits = tmp_path / "limits.txt"
        limits.write_text("\n".join(others))
        expected = uv_chooses([*specs, f"-c {limits}"], python, cpu)
        if "bitsandbytes" in specs:
            # Here that is not enough, and uv must only accept our choice.
            expected = uv_chooses(
                [*specs, *(f"{name}=={ours[name]}" for name in ours)], python, cpu
            )
    assert ours == expected, (specs, python, cpu)
    for finding in report["findings"]:
        for command in (each for fix in finding["fixes"] for each in fix.get("commands", [])):
            if not any(word.startswith("https:") for word in command):
                assert uv_chooses(command[4:], python, cpu), command


@pytest.mark.parametrize("install", INSTALLS, indirect=True)
def test_plan_and_check_give_the_same_codes(install, tmp_path):
    sandbox = Sandbox(install)
    wanted = INSTALLS[install]
    inputs = [*wanted.specs.split(), "--python-version", wanted.python]
    if wanted.conda_cuda:
        inputs = [environment_of(wanted.specs.split(), wanted.python, tmp_path)]
    for gpu, driver in TARGETS:
        target = ["--gpu", gpu, "--driver", driver]
        checked = json.loads(
            sandbox.run(GPUWHY, "--python", sandbox.python, "--json", *target).stdout
        )
        planned = plan(*inputs, *target)
        assert planned["verdict"] != "unknown"
        codes = [{each["code"] for each in report["findings"]} for report in (planned, checked)]
        assert codes[0] == codes[1], gpu
    sandbox.discard()
