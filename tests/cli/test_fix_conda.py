"""Other builds for what conda has installed. tests/real/conda_cases.py runs such commands."""

import json
import re
import shutil
from pathlib import Path

import pytest

from elf_files import library
from trees import hashes

LOADER = re.search(r"/\S+/ld-linux\S+", Path("/proc/self/maps").read_text())[0]
PYTHON = f"""
    const char loader[] __attribute__((section(".interp"))) = "{LOADER}";
    void PyImport_ImportModule(void) {{}}
"""
DRIVER_470 = {"STAND_IN_DRIVER": "470.82.01", "STAND_IN_CUDA": "11040"}


def make_conda(toy, python="3.10", prefix="conda"):
    """The catalogue's builds are for certain Pythons, so a script poses as one of them."""
    shutil.rmtree(toy.prefix)
    toy.prefix = toy.root / prefix
    toy.site = toy.prefix / f"lib/python{python}/site-packages"
    toy.python = toy.prefix / "bin/python"
    answers = {
        "version": f"{python}.9",
        "path": toy.python,
        "executable": library(toy.prefix / "bin/real", rpath="$ORIGIN/../lib", sources=[PYTHON]),
        "base_prefix": toy.prefix,
        "extension_suffix": ".so",
        "base_site": toy.site,
    }
    fields = " ".join(f"{name} '{value}'" for name, value in answers.items())
    toy.write(toy.python, f"#!/bin/sh\nprintf '%s\\0' {fields}\n", 0o755)
    toy.variables |= {"PATH": str(toy.python.parent), "MAMBA_EXE": "micromamba"}
    toy.package("pip", "24.0")
    record(toy, f"python_abi {python} 5_cp{python.replace('.', '')}")


def record(toy, build, *depends):
    toy.write(
        toy.prefix / f"conda-meta/{'-'.join(build.split())}.json", json.dumps({"depends": depends})
    )


def with_torch(toy, version="2.3.1", build="cuda120_py310h2c91c31_300", cuda="12.0", **options):
    toy.torch(version, cuda=cuda, cudnn="8.9.7", **options)
    next(toy.site.glob("torch/_C.*")).rename(toy.site / "torch/_C.so")
    record(toy, f"pytorch {version} {build}", "python_abi")


def with_cpu_jax(toy):
    toy.jax("0.4.25", "0.4.25")
    record(toy, "jax 0.4.25 pyhd8ed1ab_0", "jaxlib >=0.4.20,<=0.4.25")
    record(toy, "jaxlib 0.4.25 cpu_py310hc567d87_0", "libabseil >=20240116.1,<20240117.0a0")


def fixes(toy, *arguments):
    return toy.check(*arguments).first["fixes"]


def commands(toy, fix):
    return [" ".join(each).replace(str(toy.prefix), "ENV") for each in fix["commands"]]


def test_an_old_driver_gets_the_nearest_build_for_its_cuda(toy):
    make_conda(toy)
    with_torch(toy)
    toy.variables |= DRIVER_470
    first, last = fixes(toy)
    assert (first["replayed"], first["confidence"], last["kind"]) == (True, "likely", "admin")
    (command,) = commands(toy, first)
    assert command.startswith("micromamba install -y -p ENV -c conda-forge pytorch=2.1.2=cuda118* ")
    assert {"cuda-version=11.8", "cudnn=8.9.7.29"} < set(command.split())


def test_condas_torchvision_moves_with_torch(toy):
    make_conda(toy)
    with_torch(toy)
    record(toy, "torchvision 0.18.1 cuda120py310h0_1", "pytorch >=2.3.1,<2.4.0a0", "python_abi")
    toy.variables |= DRIVER_470
    (command,) = commands(toy, fixes(toy)[0])
    assert {"pytorch=2.1.2=cuda118*", "torchvision=0.16.1=cuda118*"} < set(command.split())


def test_a_cpu_build_gives_way_to_the_same_release_and_its_metapackage_goes(toy):
    make_conda(toy)
    with_torch(toy, build="cpu_mkl_py310h75865b9_100", cuda=None)
    record(
        toy,
        "pytorch-cpu 2.3.1 cpu_mkl_py310h5e78504_100",
        "pytorch 2.3.1 cpu_mkl_py310h75865b9_100",
    )
    (fix,) = fixes(toy)
    remove, install = commands(toy, fix)
    assert (fix["replayed"], remove) == (True, "micromamba remove -y --force -p ENV pytorch-cpu")
    assert "pytorch=2.3.1=cuda120*" in install.split()


def test_two_cpu_builds_are_repaired_in_one_command(toy):
    make_conda(toy)
    with_torch(toy, build="cpu_mkl_py310h75865b9_100", cuda=None)
    with_cpu_jax(toy)
    (command,) = toy.run("fix", "--json", "--imports", "jax,torch").report["repair"]["commands"]
    assert {"jaxlib=0.4.25=cuda120*", "pytorch=2.3.1=cuda120*"} < set(command)


def test_the_solver_is_told_of_a_driver_that_is_elsewhere(toy):
    make_conda(toy)
    with_cpu_jax(toy)
    (command,) = commands(toy, fixes(toy, "--gpu", "A100", "--driver", "550.54.14")[0])
    assert command.startswith("env CONDA_OVERRIDE_CUDA=12.4 micromamba install ")
    assert "jaxlib=0.4.25=cuda120*" in command.split()


def test_a_pixi_project_gets_the_change_of_its_manifest(toy):
    make_conda(toy, prefix=".pixi/envs/default")
    with_cpu_jax(toy)
    allow, add = commands(toy, fixes(toy)[0])
    assert allow == f"pixi workspace system-requirements add --manifest-path {toy.root} cuda 12"
    assert add.startswith(f"pixi add --manifest-path {toy.root} jaxlib=0.4.25=cuda120* ")


def test_the_other_framework_is_named_where_it_must_move_too(toy):
    make_conda(toy)
    with_torch(toy)
    toy.jax("0.4.25", "0.4.25+cuda12.cudnn89")
    record(toy, "jaxlib 0.4.25 cuda120py310h3e99930_200", "cuda-version >=12.0,<13", "cudnn >=8.9")
    toy.variables |= DRIVER_470
    (offered,) = (fix for fix in fixes(toy, "--imports", "torch") if "cpu*" in str(fix))
    assert "must also change jaxlib 0.4.25 to the CPU build" in offered["summary"]
    assert "jaxlib=0.4.25=cpu*" in offered["commands"][0]
    assert "cpu*" not in toy.run("fix", "--json", "--imports", "torch").report["repair"]["summary"]
    # A program that needs both loses neither.
    assert not any("cpu*" in str(fix) for fix in fixes(toy, "--imports", "torch,jax"))


@pytest.mark.parametrize("reason", ["a wheel pins it", "another channel", "no build for 3.12"])
def test_wheels_take_the_place_of_condas_where_its_builds_will_not_do(toy, reason):
    make_conda(toy, "3.12" if "3.12" in reason else "3.10")
    with_torch(toy)
    if "wheel" in reason:
        toy.package("torchvision", "0.18.1", requires=["torch==2.3.1"])
    if "channel" in reason:
        record(toy, "pytorch-cuda 12.1 ha16c6d3_5")
    toy.variables |= DRIVER_470
    first = fixes(toy, "--imports", "torch")[0]
    remove, install = commands(toy, first)
    assert first["replayed"]
    assert remove.startswith("micromamba remove -y --force -p ENV ")
    assert "pytorch" in remove.split()
    assert install.startswith("ENV/bin/python -m pip install torch==")
    assert ("://" in install) == ("3.12" in reason)


def test_a_build_that_was_not_replayed_is_only_possible(toy):
    make_conda(toy, "3.12")
    with_torch(toy, build="cpu_mkl_py312h3b258cc_100", cuda=None)
    record(toy, "pytorch_scatter 2.1.2 cpu_py312h0_0", "pytorch >=2.3.1,<2.4.0a0", "python_abi")
    first = next(fix for fix in fixes(toy) if "micromamba" in str(fix.get("commands")))
    assert (first["confidence"], "replayed" in first) == ("possible", False)
    assert commands(toy, first) == ["micromamba install -y -p ENV -c conda-forge pytorch=*=cuda*"]
    assert "repair" not in toy.run("fix", "--json", "--unsafe-fixes").report


def test_it_is_said_where_only_a_newer_python_helps(toy):
    make_conda(toy, "3.7")
    with_torch(toy, "1.11.0", "cuda112py37hfcfbd4c_1", "11.2")
    toy.variables["STAND_IN_CAPABILITY"] = "120"
    (fix,) = fixes(toy)
    assert fix["summary"].startswith(
        "only a newer Python helps: make an environment with Python 3.9"
    )


def test_a_missing_compiler_comes_in_the_release_of_the_environments_cuda(toy):
    make_conda(toy)
    toy.jax("0.4.25", "0.4.25+cuda12.cudnn89", ptxas=None)
    record(toy, "jaxlib 0.4.25 cuda120py310h3e99930_200", "cuda-version >=12.0,<13", "cudnn >=8.9")
    record(toy, "cuda-version 12.6 h7480c83_3")
    first = fixes(toy)[0]
    assert first["replayed"]
    assert "cuda-nvcc-tools=12.6.85" in first["commands"][0]


def test_a_package_that_conda_has_on_record_is_removed_first_and_the_fix_says_why(toy):
    make_conda(toy)
    toy.jax("0.4.25", "0.4.25+cuda12.cudnn89", ptxas=None)
    record(toy, "jaxlib 0.4.25 cuda120py310h3e99930_200", "cuda-version >=12.0,<13", "cudnn >=8.9")
    record(toy, "cuda-nvcc-tools 12.6.85 he02047a_0")
    first = fixes(toy)[0]
    assert [command[1] for command in first["commands"]] == ["remove", "install"]
    assert "so it is removed first" in first["summary"]


def test_condas_environment_under_a_virtual_one_is_left_to_its_owner(toy):
    make_conda(toy)
    toy.jax("0.4.25", "0.4.25+cuda12.cudnn89", ptxas=None)
    record(toy, "jaxlib 0.4.25 cuda120py310h3e99930_200", "cuda-version >=12.0,<13", "cudnn >=8.9")
    own = toy.write("venv/lib/python3.10/site-packages/own.py", "").parent
    script = toy.python.read_text().replace(str(toy.python), str(toy.root / "venv/bin/python"))
    toy.write("venv/bin/python", f"{script.rstrip()} site '{own}'\n", 0o755)
    toy.write("venv/pyvenv.cfg", "include-system-site-packages = true\n")
    before = hashes(toy.root)
    result = toy.run("fix", "--python", "venv", "--imports", "jax", "--apply", "--yes")
    assert f"the packages are in {toy.prefix}, and gpuwhy edits nothing outside" in result.errors
    assert hashes(toy.root) == before
