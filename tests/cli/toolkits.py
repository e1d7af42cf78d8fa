"""Toy toolkits and compilers, and a toy torch that builds extensions.

tests/real/test_builds.py holds the same rules against real builds.
"""

import sysconfig
from pathlib import Path

import pytest

SETUP = """from torch.utils.cpp_extension import CUDAExtension
CUDAExtension("ops", ["ops.cu"])
"""
LOADS = 'from torch.utils.cpp_extension import load\nload("ops", ["ops.cu"])\n'
BUILDER = """CUDA_GCC_VERSIONS = {'12.4': 14}
def flags():
    supported_arches = ['8.0', '8.9', '9.0', '9.0a', '12.0']
"""
HEADERS = ("cuda_runtime_api.h", "thrust/complex.h", "cusparse.h", "cublas_v2.h", "cusolverDn.h")
LIMITS = "gcc versions later than 13 are not supported\nclang version must be less than 18 and\n"


def with_builder(toy):
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        pytest.skip("needs Python's headers")
    toy.torch("2.6.0+cu124", "12.4", "9.1.0")
    toy.write(toy.site / "torch/__init__.py", "")
    toy.write(toy.site / "torch/utils/cpp_extension.py", BUILDER)
    toy.write(toy.site / "torch/include/c10/util/C++17.h", "We need GCC 9 or later")
    toy.write("env/bin/ninja", "", 0o755)
    if not list(toy.site.glob("setuptools-*")):
        toy.package("setuptools", "75.0")


def compiler(toy, path, major=12, glibc=36, clang=False):
    macros = {"__GNUC__": major, "__GLIBC__": 2, "__GLIBC_MINOR__": glibc}
    macros |= {"__clang_major__": major} if clang else {}
    lines = "".join(f"echo '#define {name} {value}'\n" for name, value in macros.items())
    return toy.write(path, "#!/bin/sh\n" + lines, 0o755)


def with_compilers(toy, **options):
    for name in ("gcc", "cc", "g++", "c++"):
        compiler(toy, f"env/bin/{name}", **options)


def toolkit(toy, folder="cuda", version="12.4.131"):
    """Its nvcc prints its arguments too."""
    banner = f"Cuda compilation tools, release {version[:4]}, V{version}"
    nvcc = toy.write(f"{folder}/bin/nvcc", f'#!/bin/sh\necho "{banner}"\necho "$@"\n', 0o755)
    for name in (*(f"include/{each}" for each in HEADERS), "lib64/libcudart.so"):
        toy.write(f"{folder}/{name}", "")
    toy.write(f"{folder}/include/cuda.h", f"#define CUDA_VERSION {version[:2]}0{version[3]}0\n")
    toy.write(f"{folder}/include/crt/host_config.h", LIMITS)
    toy.write(f"{folder}/include/crt/math_functions.h", "extern double cospi(double x);\n")
    return nvcc.parents[1]


def ready_to_build(toy):
    with_builder(toy)
    with_compilers(toy)
    toy.variables["CUDA_HOME"] = str(toolkit(toy))
    toy.write("ops/setup.py", SETUP)


def with_conda(toy, then=""):
    """A micromamba that has one toolkit to give, and counts its calls."""
    source = toolkit(toy, "channel")
    script = f"""#!/bin/sh
PATH=/usr/bin:/bin
echo "$@" >> {toy.root}/fetches
mkdir -p "$4" && cp -r {source}/. "$4"
{then}
"""
    toy.write("env/bin/micromamba", script, 0o755)
    return toy.write("fetches", "")
