"""Runs the printed change of a manifest with the real pixi and poetry, and then the real JAX."""

import json

import pytest

from case import Case
from installs import WORKSPACE, conda_create, find_python, make_once, pip_install, run
from sandbox import Sandbox
from start_up_cases import NEEDS_LIBDEVICE
from test_real import GPUWHY
from test_repair import give_installers, how_far

CPU_JAX = Case("", "", "jax", afterwards=NEEDS_LIBDEVICE, symptom="CUDA-enabled jaxlib is not")
PIXI_TOML = """
[workspace]
name = "trial"
channels = ["conda-forge"]
platforms = ["linux-64"]

[dependencies]
python = "3.10.*"
jax = "==0.4.25"
jaxlib = { version = "==0.4.25", build = "cpu*" }
scipy = "<1.13"
"""
PYPROJECT_TOML = """
[project]
name = "trial"
version = "1"
requires-python = ">=3.10,<3.11"
dependencies = ["jax==0.6.2"]

[tool.poetry]
package-mode = false
"""


def get_poetry(folder):
    run("uv", "venv", "-q", "--python", find_python("3.11"), folder)
    pip_install(folder, "poetry>=2,<3")


def with_pixi(sandbox):
    tool = make_once(WORKSPACE / "parts/pixi", lambda folder: conda_create(folder, "pixi"))
    sandbox.variables |= {"PIXI_CACHE_DIR": WORKSPACE / "pixi"}
    sandbox.write("pixi.toml", PIXI_TOML)
    return tool / "bin/pixi", ["pixi", "install"]


def with_poetry(sandbox):
    tool = make_once(WORKSPACE / "parts/poetry", get_poetry)
    sandbox.variables |= {"POETRY_CACHE_DIR": WORKSPACE / "poetry"}
    sandbox.write("pyproject.toml", PYPROJECT_TOML)
    run("uv", "venv", "-q", "--python", find_python("3.10"), sandbox.prefix)
    return tool / "bin/poetry", ["poetry", "sync"]


@pytest.mark.parametrize(
    ("lay_out", "environment"), [(with_pixi, ".pixi/envs/default"), (with_poetry, ".venv")]
)
def test_the_change_of_a_manifest_works_and_outlasts_a_sync(lay_out, environment):
    sandbox = Sandbox("project", environment)
    tool, sync = lay_out(sandbox)
    give_installers(sandbox)
    (sandbox.folder / "tools" / tool.name).symlink_to(tool)

    def succeeds(*command):
        result = sandbox.run(*command)
        assert result.returncode == 0, result.stdout + result.stderr

    succeeds(*sync)
    check = [GPUWHY, "--python", sandbox.python, "--imports", "jax"]
    (finding,) = json.loads(sandbox.run(*check, "--json").stdout)["findings"]
    fix = finding["fixes"][0]
    print(fix)
    assert (finding["code"], fix["replayed"]) == ("cpu-only-build", True)
    for command in fix["commands"]:
        assert command[0] == tool.name
        succeeds(*command)
    succeeds(*sync)
    succeeds(*check)
    assert how_far(CPU_JAX, sandbox) == "jax and the step that failed"
    sandbox.discard()
