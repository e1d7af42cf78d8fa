"""Imports that die beside the framework. Where Python can tell, it is asked too."""

import pytest

from elf_files import library

MISSING = ["error package-missing"]


def installed(toy, name, version="1.0", source="", requires=(), module=""):
    file = toy.write(toy.site / f"{module or name}/__init__.py", source)
    toy.package(name, version, [file], requires)


def really_runs(toy):
    return toy.run("train.py", program=toy.python).status == 0


@pytest.mark.parametrize(
    ("source", "findings"),
    [
        ("import absent", MISSING),
        ("try:\n  import first\nexcept ImportError:\n  import absent", MISSING),
        ("try:\n  import absent\nexcept ImportError:\n  pass", []),
        ("def later():\n  import absent", []),
        ("import sys\nif len(sys.argv) > 5:\n  import absent", []),
        ("import sys\nsys.modules['absent'] = sys\nimport absent", []),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  import absent", []),
    ],
)
@pytest.mark.parametrize("is_own", [True, False])
def test_only_an_import_that_really_fails_is_missing(toy, source, findings, is_own):
    installed(toy, "trainer", source=source)
    assert toy.check(script=source if is_own else "import trainer").findings == findings
    assert really_runs(toy) == (not findings)
    assert toy.run("snapshot", "train.py", "-o", "taken.json").status == 0
    assert toy.check("--from", "taken.json").findings == findings


def test_a_copy_that_a_package_puts_on_the_path_is_not_missing(toy):
    edit = "import sys\ndef add(to):\n  sys.path.append(to + '/third')\nadd(__path__[0])\n"
    files = [
        toy.write(toy.site / "compiler/__init__.py", edit + "import tvm\n"),
        toy.write(toy.site / "compiler/third/tvm/__init__.py", ""),
    ]
    toy.package("compiler", "1.0", files)
    assert toy.check(script="import compiler, tvm").findings == []
    assert really_runs(toy)
    assert toy.check(script="import compiler, other").findings == MISSING


def test_a_site_that_a_pth_file_adds_is_followed(toy):
    toy.write("outer/site-packages/six.py", "")
    line = f'import site; site.addsitedir("{toy.root}/outer/site-packages")'
    toy.write(toy.site / "_uv_ephemeral_overlay.pth", line)
    report = toy.check(script="import six").report
    assert really_runs(toy)
    assert (report["findings"], [each for each in report["unknowns"] if "six" in str(each)]) == (
        [],
        [],
    )


def test_a_module_that_python_dash_m_would_find_is_not_missing(toy):
    toy.write("project/helpers.py", "")
    assert toy.check(toy.write("project/tools/train.py", "import helpers")).findings == []


def test_a_missing_framework_stays_unknown(toy):
    report = toy.check(script="import yaml, torch").report
    assert (report["verdict"], report["findings"]) == ("unknown", [])


def test_a_module_that_a_release_has_dropped_names_an_earlier_one(toy):
    installed(toy, "setuptools", "82.0.0")
    for each in [*toy.site.glob("pkg_resources"), *toy.site.glob("setuptools-[!8]*")]:
        each.rename(toy.root / each.name)
    installed(toy, "trainer", source="import pkg_resources")
    result = toy.check(script="import trainer")
    assert result.findings == MISSING
    assert "setuptools<82" in str(result.first["fixes"][0]["commands"])


def test_a_guess_at_a_name_is_never_installed(toy):
    assert [fix.get("commands") for fix in toy.check(script="import absent").first["fixes"]] == [
        None
    ]


@pytest.mark.parametrize(
    ("name", "script", "numpy", "findings"),
    [
        ("numba", "import numba", "2.2.0", ["error package-skew"]),
        ("numba", "import numba", "1.26.4", []),
        ("solver", "import solver, numpy", "2.2.0", ["warning package-skew"]),
        ("solver", "import solver", "2.2.0", []),
        ("solver", "import numpy", "2.2.0", []),
    ],
)
def test_an_unmet_requirement_counts_between_imported_packages(toy, name, script, numpy, findings):
    installed(toy, "numpy", numpy)
    installed(toy, name, requires=["numpy<1.27,>=1.22", "numpy<1; extra == 'old'"])
    assert toy.check(script=script).findings == findings
    assert toy.run("snapshot", "train.py", "-o", "taken.json").status == 0
    assert toy.check("--from", "taken.json").findings == findings


@pytest.mark.parametrize(("bound", "findings"), [(">=2.14", ["error package-skew"]), (">=2.5", [])])
def test_a_companions_bound_on_its_framework_is_an_error(toy, bound, findings):
    toy.torch("2.5.1", cuda="12.4", cudnn="9.1.0")
    installed(toy, "torchvision", source="import torch", requires=[f"torch{bound}"])
    assert toy.check(script="import torchvision").findings == findings


@pytest.mark.parametrize("use", ["@torch.jit.script\ndef f(): pass", "f = torch.jit.script(g)"])
@pytest.mark.parametrize(
    ("torch", "findings"), [("2.16.0", ["error package-skew"]), ("2.15.0", [])]
)
def test_a_call_that_the_framework_has_dropped(toy, use, torch, findings):
    toy.torch(torch, cuda="12.6", cudnn="9.10.2")
    installed(toy, "graphs", source=f"import torch\n{use}\n")
    assert toy.check(script="import graphs").findings == findings


def test_opencv_without_a_window_system_is_cured_by_its_twin(toy):
    again = (
        "import importlib\ndef bootstrap():\n  def found(x):\n    if x:\n      return x\n"
        "  importlib.import_module('cv2')\nbootstrap()\n"
    )
    files = [
        toy.write(toy.site / "cv2/__init__.py", again),
        toy.extension(toy.site / "cv2/cv2", needs=["libGL.so.77"]),
    ]
    toy.package("opencv-python", "4.10.0.84", files)
    result = toy.check(script="import cv2")
    assert result.findings == ["error library-missing"]
    assert "opencv-python-headless==4.10.0.84" in str(result.first["fixes"][0]["commands"])


@pytest.mark.parametrize(("ffmpeg", "findings"), [(True, []), (False, ["error library-missing"])])
def test_torchcodec_takes_any_ffmpeg(toy, ffmpeg, findings):
    installed(toy, "torchcodec", "1.0.0")
    for major, name in [(7, "libavutil.so.959"), (8, "libavutil.so.960")]:
        library(toy.site / f"torchcodec/libtorchcodec_core{major}.so", needs=[name])
    if ffmpeg:
        toy.put_first("LD_LIBRARY_PATH", library(toy.root / "opt/libavutil.so.959").parent)
    assert toy.check(script="from torchcodec.decoders import decode_png").findings == []
    result = toy.check(script="from torchcodec.decoders import VideoDecoder")
    assert result.findings == findings
    assert ffmpeg or result.first["fixes"][0]["commands"][0][-1] == "ffmpeg"


@pytest.mark.parametrize(
    ("name", "version", "script", "findings"),
    [
        ("vllm", "0.36.0", "from vllm import LLM", ["error compiler-missing"]),
        ("vllm", "0.36.0", "from vllm import SamplingParams", []),
        (
            "deepspeed",
            "0.20.4",
            "from deepspeed.ops.adam import FusedAdam",
            ["error compiler-missing"],
        ),
        ("deepspeed", "0.20.4", "import deepspeed", []),
        ("deepspeed", "0.16.0", "import deepspeed", ["error compiler-missing"]),
    ],
)
def test_a_compiler_is_needed_where_the_program_comes_to_it(toy, name, version, script, findings):
    if not toy.namespaces:
        pytest.skip("this machine may have a toolkit")
    toy.torch("2.5.1", cuda="12.4", cudnn="9.1.0")
    installed(toy, name, version, source="import torch")
    assert sorted(set(toy.check(script=script).findings)) == findings
