"""What a package loads for its extensions, by a path that it works out, is not missing."""

import pytest

from cli.toy import fatbin_source
from elf_files import library

LOADER = """
import ctypes, os
def load_library():
    {first}
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib64", __name__ + ".so"))
"""


def with_library_wheel(toy, name, needs=None, sources=()):
    first = f"import {needs}; {needs}.load_library()" if needs else "pass"
    toy.write(toy.site / name / "__init__.py", LOADER.format(first=first))
    links = [f"{needs}.so"] if needs else []
    return library(toy.site / f"{name}/lib64/{name}.so", needs=links, sources=sources)


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_chain_of_library_wheels_is_followed_as_python_does(toy, is_whole):
    last = with_library_wheel(toy, "libpool")
    with_library_wheel(toy, "libtable", needs="libpool")
    start = "import libtable\nlibtable.load_library()\nfrom . import _core\n"
    toy.write(toy.site / "table/__init__.py", start)
    toy.extension(toy.site / "table/_core", needs=["libtable.so"])
    if not is_whole:
        last.unlink()
    result = toy.check(script="import table")
    assert result.findings == ([] if is_whole else ["error library-missing"])
    assert (toy.run("train.py", program=toy.python).status == 0) == is_whole


def test_the_kernels_of_a_library_wheel_are_its_users(toy):
    with_library_wheel(toy, "libtable", sources=[fatbin_source(["sm_80"])])
    start = "try:\n  import libtable\nexcept ImportError:\n  pass\nfrom . import _core\n"
    toy.write(toy.site / "table/__init__.py", start)
    toy.extension(toy.site / "table/_core", needs=["libtable.so"])
    result = toy.check("--gpu", "T4", "--driver", "580.65.06", script="import table")
    assert result.findings == ["warning gpu-arch-unsupported"]


FINDER = (
    "from cuda import pathfinder\ndef need(name):\n  pathfinder.load_nvidia_dynamic_lib(name)\n"
)
OWN = "import ctypes\ndef need(path):\n  ctypes.CDLL(path)\n"


@pytest.mark.parametrize(
    ("source", "requires", "place", "findings"),
    [
        (FINDER, [], "wheel", []),
        (FINDER, [], "toolkit", []),
        (FINDER, [], None, ["error library-missing"]),
        (OWN, ["nvidia-cublas-cu12"], "wheel", []),
        (OWN, [], "wheel", ["warning library-missing"]),
        ("", ["nvidia-cublas-cu12"], "wheel", ["error library-missing"]),
    ],
)
def test_nvidias_wheels_serve_a_package_that_looks_for_them(toy, source, requires, place, findings):
    if not toy.namespaces:
        pytest.skip("this machine may have a toolkit")
    toy.write(toy.site / "cuda/pathfinder/__init__.py", "")
    files = [
        toy.write(toy.site / "solver/__init__.py", source + "from . import _blas\n"),
        toy.extension(toy.site / "solver/_blas", needs=["libcublas.so.12"]),
    ]
    toy.package("solver", "1.0", files, requires)
    toy.variables["CUDA_HOME"] = str(toy.root / "toolkit")
    if place:
        folder = toy.site / "nvidia/cublas/lib" if place == "wheel" else toy.root / "toolkit/lib64"
        library(folder / "libcublas.so.12")
    assert toy.check(script="import solver").findings == findings
