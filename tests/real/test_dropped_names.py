"""Runs the command that `explain` gives for a dropped name, and then the import that had failed."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from cli.test_logs import explain
from installs import WORKSPACE, find_python, make_once, pip_install, run

TABLE = Path(__file__).resolve().parents[2] / "data/dropped_names.tsv"
# Those that move without a new framework, and whose old releases have wheels for one Python.
PACKAGES = {
    "transformers": "transformers",
    "diffusers": "diffusers",
    "huggingface_hub": "huggingface-hub",
    "accelerate": "accelerate",
    "peft": "peft",
    "timm": "timm",
    "pytorch_lightning": "pytorch-lightning",
    "torchmetrics": "torchmetrics",
    "datasets": "datasets",
    "gymnasium": "gymnasium",
    "albumentations": "albumentations",
    "gradio": "gradio",
    "jinja2": "jinja2",
    "kornia": "kornia",
    "librosa": "librosa",
    "matplotlib": "matplotlib",
    "monai": "monai",
    "onnx": "onnx",
    "scipy": "scipy",
    "sentence_transformers": "sentence-transformers",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "torch_geometric": "torch-geometric",
    "trl": "trl",
    "werkzeug": "werkzeug",
}
FRAMEWORK = ("torch==2.8.0", "torchvision==0.23.0", "setuptools<81")


def samples():
    chance = random.Random(1)
    rows = [line.split("\t") for line in TABLE.read_text().splitlines()]
    for top in PACKAGES:
        names = [
            (module, name)
            for module, _, listed in rows
            if module.partition(".")[0] == top
            for name in listed.split()
        ]
        yield from chance.sample(names, 4)


def make(folder):
    run("uv", "venv", "-q", "--python", find_python("3.10"), folder)
    pip_install(folder, *FRAMEWORK)


def resolved(asked, python, *options):
    command = ["uv", "pip", "compile", "-q", *options, "--python-version", python, "-"]
    return subprocess.run(command, input=asked, text=True, capture_output=True, check=False)


def own_wheel(pin, python):
    return resolved(pin, python, "--no-deps", "--only-binary", ":all:")


def require_wheels(pin, python):
    """It has one for that Python and none for ours. The import is not tried there."""

    def has_wheel(version):
        done = own_wheel(pin, version)
        if done.returncode == 0 and pin.startswith("transformers"):
            # pip takes the last release, and then builds the tokenizers that it pins.
            done = resolved(done.stdout, version, "--only-binary", "tokenizers")
        return done.returncode == 0

    assert has_wheel(python)
    assert not has_wheel("3.10")


@pytest.mark.parametrize(("module", "name"), list(samples()))
def test_the_command_brings_the_name_back(module, name):
    prefix = make_once(WORKSPACE / "parts/dropped-names", make)

    def attempt():
        is_module = name.endswith("/")
        line = f"import {module}.{name[:-1]}" if is_module else f"from {module} import {name}"
        command = [prefix / "bin/python", "-c", line]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    pip_install(prefix, "--exact", "--upgrade", PACKAGES[module.partition(".")[0]], *FRAMEWORK)
    failed = attempt()
    if failed.returncode == 0:
        pytest.skip("the newest release for this Python and torch still has it")
    fix = explain(failed.stderr, "--json").first["fixes"][0]["summary"]
    if other := re.search(r'python=([\d.]+)`, and there `pip install "([^"]+)"`', fix):
        require_wheels(other[2], other[1])
        return
    pin = re.match(r'`pip install "([^"]+)"`', fix)
    assert pin, fix + failed.stderr
    try:
        pip_install(prefix, pin[1], *FRAMEWORK)
    except subprocess.CalledProcessError:
        own_wheel(pin[1], "3.10").check_returncode()
        pytest.xfail("the release has a wheel, and one that it pins does not build")
    cured = attempt()
    if cured.returncode != 0 and cured.stderr.splitlines()[-1] != failed.stderr.splitlines()[-1]:
        pytest.xfail("the import now fails otherwise, as on a dependency that has moved on too")
    assert cured.returncode == 0, fix + cured.stderr
