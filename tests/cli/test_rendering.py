"""EGL and Vulkan reach NVIDIA's driver only through a vendor file."""

import json
import subprocess

import pytest

from elf_files import library

EGL = "import os\nos.environ['MUJOCO_GL'] = 'egl'\nimport mujoco\n"
FAULT = ["error graphics-driver-missing"]


def vendor(toy, path, name, installed=True):
    if installed:
        library(toy.root / "gl" / name)
    text = json.dumps({"file_format_version": "1.0.0", "ICD": {"library_path": name}}, indent=4)
    return toy.write(path, text)


def with_mujoco(toy, *vendors):
    toy.write(toy.site / "mujoco/__init__.py", "")
    toy.write("train.py", EGL)
    toy.put_first("LD_LIBRARY_PATH", library(toy.root / "gl/libEGL.so.1").parent)
    toy.variables["__EGL_VENDOR_LIBRARY_DIRS"] = str(toy.root / "vendors")
    for each in vendors:
        vendor(toy, f"vendors/10_{each}.json", f"libEGL_{each}.so.0")


@pytest.mark.parametrize("backend", ["osmesa", "glfw", "disable"])
def test_another_backend_needs_no_egl(toy, backend):
    with_mujoco(toy, "mesa")
    assert toy.check(script=EGL.replace("egl", backend)).findings == []


def test_a_file_whose_library_is_absent_is_no_vendor(toy):
    with_mujoco(toy, "mesa")
    vendor(toy, "vendors/10_nvidia.json", "libEGL_nvidia.so.0", installed=False)
    assert toy.check("train.py").findings == FAULT
    assert toy.run("snapshot", "train.py", "-o", "taken.json").status == 0
    assert toy.check("--from", "taken.json").findings == FAULT


def test_a_library_that_no_file_names_is_cured_by_the_printed_command(toy):
    with_mujoco(toy, "mesa")
    library(toy.root / "gl/libEGL_nvidia.so.0")
    (command,) = toy.check("train.py").first["fixes"][0]["commands"]
    subprocess.run(command, shell=isinstance(command, str), cwd=toy.root, check=True)
    toy.variables["__EGL_VENDOR_LIBRARY_FILENAMES"] = str(toy.root / "nvidia.json")
    assert toy.check("train.py").findings == []


def test_a_variable_that_hides_the_systems_file_is_cured_for_a_launch(toy):
    with_mujoco(toy, "mesa")
    own = vendor(toy, "own.json", "libEGL_nvidia.so.0")
    toy.on_machine("/usr/share/glvnd/egl_vendor.d/10_nvidia.json", own.read_bytes())
    fix = toy.check("train.py").first["fixes"][0]
    assert "__EGL_VENDOR_LIBRARY_FILENAMES" in fix["summary"]
    assert fix["replayed"]


def test_without_any_driver_that_is_the_one_fault(toy):
    with_mujoco(toy, "mesa")
    if not toy.namespaces:
        pytest.skip("this machine may have a driver")
    toy.variables["LD_LIBRARY_PATH"] = str(toy.root / "gl")
    assert toy.check("train.py").findings == ["error driver-missing"]


@pytest.mark.parametrize(("installed", "findings"), [(True, []), (False, FAULT)])
def test_a_package_with_its_own_vulkan_file_needs_only_the_library(toy, installed, findings):
    toy.write(toy.site / "sapien/__init__.py", "")
    vendor(toy, toy.site / "sapien/vulkan_library/nvidia_icd.json", "libGLX_nvidia.so.0", installed)
    toy.put_first("LD_LIBRARY_PATH", toy.root / "gl")
    assert toy.check(script="import sapien\n").findings == findings
