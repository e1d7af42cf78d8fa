"""Ways in which people break whole stacks, and what a repair must come to for each."""

from dataclasses import dataclass

from case import Case
from installs import conda_part, run, wheel_part
from layouts import (
    cut_short,
    installing,
    on_library_path,
    uninstalling,
    with_real_stub,
)
from stack_cases import driver
from start_up_cases import CONDA, gpu

JAX, TORCH, VLLM = "pypi-jax-stack", "pypi-torch-stack", "pypi-vllm"
SCRIPTS = {
    JAX: "import jax\nimport flax.linen\nimport optax\n",
    TORCH: "import torch, torchvision, torchaudio, xformers.ops, cv2, transformers\n",
    VLLM: "import vllm\nimport torch\n",
    CONDA: "import jax\n",
    "pypi-jax-0.4.23": "import jax\n",
    "pypi-torch-1.12": "import torch\nimport cv2\n",
}
OLD_NCCL = "nvidia-nccl-cu12==2.21.5"
OLD_CUDNN = "cudnn=8.3.2.44"


@dataclass
class Breakage:
    case: Case
    outcome: str  # "repaired" by --apply, cured for a "launch" by run, or "refused".
    # Words that the first fix must have.
    fix: str = ""
    flags: tuple = ()
    # Modules of the old release of a package that moves, which its new release no longer has.
    dropped: tuple = ()


def breakage(name, install, findings, outcome, fix="", script="", flags=(), dropped=(), **rest):
    case = Case(name, install, script=script or SCRIPTS[install], findings=findings, **rest)
    return Breakage(case, outcome, fix, flags, dropped)


def alone(*specs):
    return installing("--no-deps", *specs)


def with_old_nccl_preloaded(sandbox):
    sandbox.variables["LD_PRELOAD"] = str(wheel_part(OLD_NCCL) / "nvidia/nccl/lib/libnccl.so.2")


def with_cudnn_module(sandbox):
    sandbox.put_first("LD_LIBRARY_PATH", conda_part(OLD_CUDNN) / "lib")


def with_preload_from_an_old_environment(sandbox):
    """Its RPATH leads to that environment's libstdc++."""
    lib = sandbox.folder / "old/lib"
    lib.mkdir(parents=True)
    for part in (OLD_CUDNN, "libstdcxx-ng=9.3.0"):
        run("cp", "-al", *(conda_part(part) / "lib").glob("*.so*"), lib)
    sandbox.variables["LD_PRELOAD"] = str(lib / "libcudnn.so.8")


def with_cudnn_9_and_ptxas_13(sandbox):
    sandbox.remove("lib/libcudnn*")
    run(
        "cp",
        "-al",
        *wheel_part("nvidia-cudnn-cu12==9.10.2.21").rglob("libcudnn*"),
        sandbox.prefix / "lib",
    )
    newest = wheel_part("nvidia-cuda-nvcc==13.5.37") / "nvidia/cu13/bin"
    sandbox.variables["PATH"] = f"{newest}:/usr/bin:/bin"


BREAKAGES = [
    breakage(
        "old-cudnn",
        JAX,
        ("library-too-old",),
        "repaired",
        prepare=installing("nvidia-cudnn-cu12==9.1.0.70"),
    ),
    breakage(
        "cudnn-8",
        JAX,
        ("library-wrong-major",),
        "repaired",
        prepare=installing("nvidia-cudnn-cu12==8.9.7.29"),
    ),
    breakage(
        "no-cusparse",
        JAX,
        ("library-missing",),
        "repaired",
        prepare=uninstalling("nvidia-cusparse-cu12"),
    ),
    breakage(
        "no-compiler",
        JAX,
        ("ptxas-missing",),
        "repaired",
        prepare=uninstalling("nvidia-cuda-nvcc-cu12"),
    ),
    breakage("old-jaxlib", JAX, ("package-skew",), "repaired", prepare=alone("jaxlib==0.6.0")),
    breakage(
        "no-plugin",
        JAX,
        ("cpu-only-build",),
        "repaired",
        prepare=uninstalling("jax-cuda12-plugin", "jax-cuda12-pjrt"),
    ),
    breakage(
        "old-nvjitlink-on-path",
        JAX,
        ("library-mixed",),
        "repaired",
        "out of LD_LIBRARY_PATH",
        prepare=on_library_path("nvidia-nvjitlink-cu12==12.1.105", "nvjitlink"),
    ),
    breakage(
        "stub", JAX, ("driver-stub",), "repaired", "out of LD_LIBRARY_PATH", prepare=with_real_stub
    ),
    breakage(
        "driver-470",
        JAX,
        ("driver-too-old",),
        "refused",
        names=("flax",),
        variables=driver("470.82.01", 11040),
    ),
    breakage(
        "numpy-2",
        "pypi-jax-0.4.23",
        ("package-skew", "package-skew"),
        "repaired",
        "ml-dtypes",
        flags=("--ignore", "cpu-only-build"),
    ),
    breakage(
        "nccl-12-over-13",
        TORCH,
        ("library-overwritten",),
        "repaired",
        "reinstall nvidia-nccl-cu13",
        names=("libnccl.so.2", "nvidia-nccl-cu12"),
        prepare=alone(OLD_NCCL),
    ),
    breakage(
        "old-nccl-preloaded",
        TORCH,
        ("library-mixed",),
        "launch",
        "out of LD_PRELOAD",
        names=("libnccl.so.2",),
        prepare=with_old_nccl_preloaded,
    ),
    breakage(
        "torchvision-for-cuda-12",
        TORCH,
        ("package-skew",),
        "repaired",
        "torchvision==0.29",
        prepare=alone("torchvision==0.25.0"),
    ),
    breakage(
        "old-torchaudio",
        TORCH,
        ("package-skew",),
        "repaired",
        "torchaudio==2.11",
        prepare=alone("torchaudio==2.9.1"),
    ),
    breakage(
        "old-xformers",
        TORCH,
        ("package-skew",),
        "repaired",
        "xformers==",
        prepare=alone("xformers==0.0.33"),
    ),
    breakage(
        "autoawq-kernels",
        TORCH,
        ("package-skew",),
        "refused",
        script="import torch\nimport awq_ext\n",
        prepare=alone("autoawq-kernels==0.0.9"),
    ),
    breakage(
        "opencv-for-numpy-1",
        TORCH,
        ("package-skew",),
        "repaired",
        prepare=alone("opencv-python-headless==4.9.0.80"),
    ),
    breakage(
        "no-cudnn",
        TORCH,
        ("library-missing",),
        "repaired",
        prepare=uninstalling("nvidia-cudnn-cu13"),
    ),
    breakage(
        "cusparse-cut-short",
        TORCH,
        ("library-unloadable",),
        "repaired",
        prepare=cut_short("nvidia/cu13/lib/libcusparse.so.12"),
    ),
    breakage(
        "driver-570",
        TORCH,
        ("driver-too-old",),
        "repaired",
        "torchaudio==2.10.0",
        variables=driver("570.86.15", 12080),
    ),
    breakage(
        "driver-570",
        VLLM,
        ("driver-too-old",),
        "refused",
        names=("flashinfer-python", "gpuwhy plan vllm"),
        variables=driver("570.86.15", 12080),
    ),
    breakage(
        "old-torch",
        VLLM,
        ("package-skew",),
        "repaired",
        "torch==2.14.0",
        prepare=alone("torch==2.13.0"),
    ),
    breakage(
        "nccl-12-over-13", VLLM, ("library-overwritten",), "repaired", prepare=alone(OLD_NCCL)
    ),
    breakage("stub", VLLM, ("driver-stub",), "repaired", prepare=with_real_stub),
    breakage(
        "cudnn-module",
        CONDA,
        ("library-mixed",),
        "repaired",
        "out of LD_LIBRARY_PATH",
        names=(OLD_CUDNN,),
        prepare=with_cudnn_module,
    ),
    breakage(
        "foreign-preload",
        CONDA,
        ("system-runtime-too-old",),
        "launch",
        "out of LD_PRELOAD",
        names=("old/lib/libcudnn.so.8",),
        prepare=with_preload_from_an_old_environment,
    ),
    breakage(
        "cudnn-9-and-ptxas-13",
        CONDA,
        ("library-wrong-major", "driver-too-old"),
        "repaired",
        prepare=with_cudnn_9_and_ptxas_13,
        variables=driver("550.54.15", 12040),
    ),
    breakage(
        "numpy-2-from-pip", CONDA, ("package-skew",), "repaired", prepare=installing("numpy==2.0.2")
    ),
    breakage(
        "rtx-5090",
        "pypi-torch-1.12",
        ("package-skew", "gpu-arch-unsupported", "package-skew"),
        "repaired",
        prepare=installing("numpy==2.0.2"),
        variables=gpu(120),
        dropped=("caffe2",),
    ),
]
