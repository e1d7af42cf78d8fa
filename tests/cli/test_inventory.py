import json
import shutil
import sys
import venv

import pytest

from cli.toy import JAX_LIBRARIES
from elf_files import BUILD, library


def search_path(toy):
    return toy.check().report["environment"]["python"]["search_path"]


@pytest.mark.parametrize("shares_system_packages", [False, True])
def test_sys_path_is_that_of_the_real_interpreter(toy, shares_system_packages):
    venv.create(toy.prefix, symlinks=True, system_site_packages=shares_system_packages)
    user_site = toy.root / f"home/.local/lib/python3.{sys.version_info.minor}/site-packages"
    toy.write(user_site / "user.pth", f"{toy.write('from-user/x', '').parent}\n")
    toy.write(toy.site / "b.pth", f"{toy.write('b/x', '').parent}\nmissing\n")
    toy.write(toy.site / "a.pth", f"{toy.write('a/x', '').parent}\n")
    toy.variables["PYTHONPATH"] = f"{toy.write('first/x', '').parent}:b"
    code = "import json, os, sys; print(json.dumps(list(filter(os.path.isdir, sys.path))))"
    assert search_path(toy) == json.loads(toy.run("-c", code, program=toy.python).text)


def test_check_runs_none_of_the_users_code_and_writes_nothing(clash):
    trap = f"import os; os.mkdir('{clash.root}/ran')\n"
    clash.write(clash.site / "trap.pth", trap)
    for name in ("sitecustomize", "os", "site", "encodings/__init__", "helper"):
        clash.write(f"{name}.py", trap)
    clash.variables["PYTHONPATH"] = str(clash.root)
    clash.write("train.py", f"{trap}import jax, torch, helper\n")
    before = {path: path.lstat().st_mtime_ns for path in clash.root.rglob("*")}
    assert clash.check("train.py").findings == ["error library-too-old"]
    assert {path: path.lstat().st_mtime_ns for path in clash.root.rglob("*")} == before


def test_the_python_is_that_of_the_shell_and_a_projects_own_is_mentioned(toy):
    venv.create(toy.root / ".venv", symlinks=True)
    python = toy.check().report["environment"]["python"]
    assert (python["path"], python["kind"]) == (str(toy.python), "venv")
    assert python["inactive_project_environment"] == str(toy.root / ".venv")
    assert (
        "inactive_project_environment"
        not in toy.check("--python", ".venv").report["environment"]["python"]
    )


def test_a_wrapper_script_leads_to_its_environment(toy):
    toy.jax()
    wrapper = toy.write("shims/python", f'#!/bin/sh\necho hello\nexec {toy.python} "$@"\n', 0o755)
    assert toy.check("--python", wrapper).report["environment"]["frameworks"][0]["name"] == "jax"


def test_a_replaced_file_is_not_given_its_owners_version(toy):
    toy.jax()
    path = toy.site / "nvidia/cudnn/lib/libcudnn.so.8"
    path.write_bytes(toy.cudnn("old", "8.2.1").read_bytes() + b"\0")
    assert toy.check().first["found"] == "8.2.1"


@pytest.mark.parametrize("source", ["name", "header"])
def test_a_version_is_read_from_files_before_the_library_is_asked(toy, source):
    toy.jax(cudnn=None)
    crashing = ["unsigned long cudnnGetVersion(void) { __builtin_trap(); }"]
    name = "libcudnn.so.8.4.1" if source == "name" else "libcudnn.so.8"
    path = library(toy.root / "cudnn/lib" / name, soname="libcudnn.so.8", sources=crashing)
    if source == "name":
        (path.parent / "libcudnn.so.8").symlink_to(name)
    else:
        toy.write(
            "cudnn/include/cudnn_version.h",
            "#define CUDNN_MAJOR 8\r\n#define CUDNN_MINOR 4\r\n#define CUDNN_PATCHLEVEL 1\r\n",
        )
    toy.put_first("LD_LIBRARY_PATH", path.parent)
    assert toy.check().first["found"] == "8.4.1"


def test_driver_and_gpus_are_asked(toy):
    toy.jax()
    toy.variables |= {
        "STAND_IN_COUNT": "2",
        "STAND_IN_USED_MIB": "564",
        "STAND_IN_DRIVER": "535.183.01",
    }
    environment = toy.check().report["environment"]
    assert (environment["driver"]["version"], environment["driver"]["cuda"]) == (
        "535.183.01",
        "13.2",
    )
    assert [
        (gpu["compute_capability"], gpu["memory_free_bytes"] >> 20) for gpu in environment["gpus"]
    ] == [("8.9", 24000)] * 2


@pytest.mark.parametrize(
    ("name", "capability", "gib"),
    [
        ("RTX 4090", "8.9", 24),
        ("rtx4090", "8.9", 24),
        ("4090", "8.9", 24),
        ("NVIDIA A100-SXM4-80GB", "8.0", 80),
        ("RTX A6000", "8.6", 48),
        ("Quadro RTX 6000", "7.5", 24),
        ("GTX 1080Ti", "6.1", 11),
        ("9.0", "9.0", 0),
    ],
)
def test_gpu_and_driver_stand_in_for_hardware(toy, name, capability, gib):
    toy.jax()
    del toy.variables["LD_LIBRARY_PATH"]
    report = toy.check("--gpu", name, "--driver", "535.183.01").report
    (gpu,) = report["environment"]["gpus"]
    assert (
        report["verdict"],
        gpu["compute_capability"],
        gpu.get("memory_total_bytes", 0) >> 30,
    ) == ("ok", capability, gib)


def test_an_assumed_driver_satisfies_what_links_it(toy):
    toy.extension(
        "kernels",
        "int cuInit(int); int start(void) { return cuInit(0) + 1; }",
        needs=["libcuda.so.1"],
    )
    del toy.variables["LD_LIBRARY_PATH"]
    assert toy.check("--imports", "kernels", "--gpu", "8.9").findings == []


def test_gpuwhy_itself_starts_under_a_poisoned_library_path(toy):
    toy.jax()
    toy.put_first("LD_LIBRARY_PATH", toy.write("poison/libstdc++.so.6", "not a library" * 9).parent)
    assert toy.check().findings == []


def test_a_folder_of_the_library_path_is_not_asked_for_each_name(toy):
    """Each miss is a round trip on a network disk. What is there must be found all the same."""
    names = [f"libpart{number}.so" for number in range(60)]
    for name in names[:-1]:
        library(toy.site / "parts" / name)
    last = library(toy.root / "module/lib" / names[-1])
    toy.extension(toy.site / "native", needs=names, runpath="$ORIGIN/parts")
    toy.put_first("LD_LIBRARY_PATH", last.parent)
    calls = toy.root / "calls"
    arguments = ["-o", calls, BUILD / "gpuwhy", "--json", "--all-loads", "--imports", "native"]
    result = toy.run(*arguments, program=shutil.which("strace"))
    assert [each["path"] for each in result.loaded(last.name)] == [str(last)]
    assert sum(f"{last.parent}/" in line for line in calls.read_text().splitlines()) < 20


def test_a_package_of_any_name_can_own_libraries_and_its_record_is_not_read_for_others(toy):
    toy.jax(cudnn=None)
    owned = [toy.cudnn(toy.site / "nvidia/cudnn/lib", "8.2.1")]
    toy.package("vendored", "1.0", owned)
    bystander = toy.package("bystander", "1.0", [library(toy.site / "bystander/libother.so")])
    for info in toy.site.glob("nvidia_*.dist-info"):
        shutil.rmtree(info)
    calls = toy.root / "calls"
    result = toy.run("-o", calls, BUILD / "gpuwhy", program=shutil.which("strace"))
    assert "vendored 1.0" in result.text
    assert calls.read_text().count(f"{bystander}/RECORD") < len(JAX_LIBRARIES)
