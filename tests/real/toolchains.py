"""Real toolkits, compilers and headers of glibc, and the ways in which people combine them."""

import shutil
from dataclasses import dataclass

from installs import WORKSPACE, conda_create, make_once, wheel_part
from programs import SYSTEM_LIBRARIES
from test_loaders import libraries_of

CUDA_13, CUDA_12, CONDA = "pypi-fine-tuning", "pypi-torch-2.7", "conda-both-2024"
LIBRARIES = ("libcusparse-dev", "libcublas-dev", "libcusolver-dev")


def conda_prefix(name, *specs):
    return make_once(
        WORKSPACE / "parts" / name, lambda folder: conda_create(folder, *specs, cuda="13.2")
    )


def condas_nvcc(release):
    return conda_prefix(f"nvcc-{release}", f"cuda-version={release}", "cuda-nvcc-impl")


def headers_of(release):
    prefix = conda_prefix(f"headers-{release}", "--no-deps", f"cuda-version={release}", *LIBRARIES)
    return next(prefix.glob("targets/*/include"))


def toolkit(release, libraries=True):
    """conda-forge's files, laid out as NVIDIA's installer has them."""

    def make(folder):
        prefix = condas_nvcc(release)
        target = next(prefix.glob("targets/*"))
        shutil.copytree(target / "include", folder / "include")
        if libraries:
            shutil.copytree(headers_of(release), folder / "include", dirs_exist_ok=True)
        for name, real in [
            ("bin", prefix / "bin"),
            ("nvvm", prefix / "nvvm"),
            ("lib64", target / "lib"),
        ]:
            (folder / name).symlink_to(real)

    name = f"cuda-{release}" + ("" if libraries else "-bare")
    return lambda sandbox: sandbox.variables.update(
        CUDA_HOME=make_once(WORKSPACE / "parts" / name, make)
    )


def conda_home(release):
    return lambda sandbox: sandbox.variables.update(CUDA_HOME=condas_nvcc(release))


def wheel_home(sandbox):
    sandbox.variables["CUDA_HOME"] = wheel_part("nvidia-cuda-nvcc==13.0.88") / "nvidia/cu13"


def on_path(sandbox):
    sandbox.put_first("PATH", sandbox.variables.pop("CUDA_HOME") / "bin")


def headers_on_cpath(release):
    return lambda sandbox: sandbox.variables.update(CPATH=headers_of(release))


def gcc(major, *variables):
    def prepare(sandbox):
        prefix = conda_prefix(f"gcc-{major}", f"gxx_impl_linux-64={major}", "sysroot_linux-64=2.28")
        for variable in variables or ("CC", "CXX"):
            name = "gcc" if variable == "CC" else "g++"
            sandbox.variables[variable] = prefix / f"bin/x86_64-conda-linux-gnu-{name}"

    return prepare


def setting(**variables):
    return lambda sandbox: sandbox.variables.update(variables)


def without_compiler(sandbox):
    folder = sandbox.folder / "bin"
    folder.mkdir()
    for path in SYSTEM_LIBRARIES.parents[1].glob("bin/*"):
        if not any(part in path.name for part in ("gcc", "++", "clang")) and path.name != "cc":
            (folder / path.name).symlink_to(path)
    sandbox.variables["PATH"] = sandbox.variables["PATH"].replace("/usr/bin:/bin", str(folder))


def on_glibc_of(suite):
    """Its libraries and its headers lie over the system's, in the sandbox alone."""

    def prepare(sandbox):
        libraries = libraries_of(suite)
        layers = {SYSTEM_LIBRARIES: libraries, "/usr/include": libraries.parents[1] / "include"}
        mounts = [
            f"mount -t overlay -o lowerdir={new}:{old} none {old}" for old, new in layers.items()
        ]
        sandbox.inside = ["sh", "-c", " && ".join([*mounts, 'exec "$@"']), "sh"]

    return prepare


@dataclass
class Combination:
    """The symptom is what the real build prints. Without one, that succeeds."""

    name: str
    install: str
    steps: tuple
    findings: tuple = ()
    symptom: str = ""


def fails(name, install, finding, symptom, *steps):
    return Combination(name, install, steps, (finding,), symptom)


def works(name, install, *steps):
    return Combination(name, install, steps)


NO_NVCC, OTHER_NVCC = "compiler-missing nvcc", "toolkit-mismatch nvcc"
OTHER_GCC, OTHER_GLIBC = "toolkit-mismatch gcc", "toolkit-mismatch glibc"
NO_TARGET = "build-target-unknown TORCH_CUDA_ARCH_LIST"
NOEXCEPT = "exception specification is incompatible"
NEW_GCC = "unsupported GNU version|greater than the maximum required"

COMBINATIONS = [
    works("13.0", CUDA_13, toolkit("13.0")),
    works("13.2-on-path", CUDA_13, toolkit("13.2"), on_path),
    works("13.0-gcc-14", CUDA_13, toolkit("13.0"), gcc(14)),
    works("13.0-glibc-2.41", CUDA_13, toolkit("13.0"), on_glibc_of("trixie")),
    fails(
        "no-toolkit", CUDA_13, NO_NVCC, "CUDA_HOME environment variable is not set|nvcc not found"
    ),
    fails("12.8", CUDA_13, OTHER_NVCC, "mismatches the version", toolkit("12.8")),
    fails(
        "wheel-alone", CUDA_13, "compiler-missing cuda_runtime_api.h", "No such file", wheel_home
    ),
    fails("13.0-gcc-16", CUDA_13, OTHER_GCC, NEW_GCC, toolkit("13.0"), gcc(16)),
    fails("13.0-gcc-9", CUDA_13, OTHER_GCC, "c\\+\\+20", toolkit("13.0"), gcc(9)),
    fails("13.0-glibc-of-sid", CUDA_13, OTHER_GLIBC, NOEXCEPT, toolkit("13.0"), on_glibc_of("sid")),
    works("12.6", CUDA_12, toolkit("12.6")),
    works("12.4", CUDA_12, toolkit("12.4")),
    works("12.8-gcc-14", CUDA_12, toolkit("12.8"), gcc(14)),
    works("12.6-cxx-14", CUDA_12, toolkit("12.6"), gcc(14, "CXX")),
    works("12.6-cpath", CUDA_12, toolkit("12.6", False), headers_on_cpath("12.6")),
    works("12.6-named-gpu", CUDA_12, toolkit("12.6"), setting(TORCH_CUDA_ARCH_LIST="Ampere")),
    works("12.6-glibc-2.41-condas-gcc", CUDA_12, toolkit("12.6"), on_glibc_of("trixie"), gcc(11)),
    fails(
        "12.6-gcc-14-allowed",
        CUDA_12,
        OTHER_GCC,
        "type_traits.*error",
        toolkit("12.6"),
        gcc(14),
        setting(NVCC_APPEND_FLAGS="-allow-unsupported-compiler"),
    ),
    fails("13.0", CUDA_12, OTHER_NVCC, "mismatches the version", toolkit("13.0")),
    fails("12.6-cc-14", CUDA_12, OTHER_GCC, NEW_GCC, toolkit("12.6"), gcc(14, "CC")),
    fails(
        "12.6-bare", CUDA_12, "compiler-missing cusparse.h", "cusparse.h", toolkit("12.6", False)
    ),
    fails(
        "condas-12.6", CUDA_12, "compiler-missing cuda_runtime_api.h", "No such", conda_home("12.6")
    ),
    fails(
        "12.6-glibc-2.41", CUDA_12, OTHER_GLIBC, NOEXCEPT, toolkit("12.6"), on_glibc_of("trixie")
    ),
    fails(
        "no-compiler",
        CUDA_12,
        "compiler-missing gcc",
        "c\\+\\+|g\\+\\+",
        toolkit("12.6"),
        without_compiler,
    ),
    fails("stale-home", CUDA_12, NO_NVCC, "No such file", setting(CUDA_HOME="/opt/cuda-12.1")),
    fails(
        "no-gpu",
        CUDA_12,
        NO_TARGET,
        "IndexError",
        toolkit("12.6"),
        setting(TORCH_CUDA_ARCH_LIST=""),
    ),
    fails(
        "12.6-for-12.0",
        CUDA_12,
        "toolkit-mismatch 12.0",
        "Unsupported gpu architecture",
        toolkit("12.6"),
        setting(TORCH_CUDA_ARCH_LIST="12.0"),
    ),
    fails(
        "for-89",
        CUDA_12,
        "build-target-unknown 89",
        "Unknown CUDA arch",
        toolkit("12.6"),
        setting(TORCH_CUDA_ARCH_LIST="89"),
    ),
    works("12.4", CONDA, toolkit("12.4")),
    fails("12.1-gcc-13", CONDA, OTHER_GCC, NEW_GCC, toolkit("12.1"), gcc(13)),
    fails("its-own-nvcc", CONDA, "compiler-missing cuda_runtime_api.h", "No such file"),
]
