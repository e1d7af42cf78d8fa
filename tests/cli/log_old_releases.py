"""What goes wrong where an earlier release is installed today. The installers' words are as in the
runs of real/test_old_releases.py. Each log has its code, and words of its first fix."""

from cli.log_stages import SETUP, SITE, failed_build, traceback

PYTHON_12 = "/env/lib/python3.12/site-packages"
UV_FAILS = """Using Python 3.12.1 environment at: env
error: Failed to build `painter==1.0`
  cause: The build backend returned an error
"""
UV_HINT = (
    "hint: This error likely indicates that `painter@1.0` depends on `{}`, but doesn't declare it "
    "as a build dependency.\n"
)
UV_RESOLVES = "error: No solution found when resolving dependencies\n  cause: Because {}\n"
PASSED_OVER = (
    "ERROR: Ignored the following versions that require a different python version: 0.9 "
    "Requires-Python >=3.6,<3.8; 1.0 Requires-Python >=3.7,<3.10; 2.0 Requires-Python >=3.11\n"
    "ERROR: No matching distribution found for painter{}\n"
)
BAD_VERSION = "packaging.version.InvalidVersion: Invalid version: 'unknown'"


def no_module(name, *calls):
    return traceback(f"ModuleNotFoundError: No module named '{name}'", *calls)


def uv_misses(name):
    return UV_FAILS + no_module(name, SETUP) + UV_HINT.format(name)


def raised_in(module, error, *calls):
    return traceback(error, "train.py", f"{SITE}/{module}/__init__.py", *calls)


BUILDS = {
    "uv's hint names what Python dropped": (uv_misses("imp"), "wheel-unavailable", "python=3.10"),
    "uv's hint names a part of setuptools": (
        uv_misses("pkg_resources"),
        "build-dependency-missing",
        '`uv pip install "setuptools<80" wheel`',
    ),
    "uv's hint alone": (UV_HINT.format("yaml"), "build-dependency-missing", '"pyyaml"'),
    "uv's hint on an unknown module": (
        UV_HINT.format("brush"),
        "build-dependency-missing",
        "the package that provides",
    ),
    "a build that imports NumPy": (
        failed_build(no_module("numpy", SETUP)),
        "build-dependency-missing",
        "numpy cython",
    ),
    "an old source release on Python 3.11": (
        failed_build(traceback(BAD_VERSION, f"{SITE}/setuptools/dist.py")),
        "build-dependency-missing",
        '`pip install "pip<24.1" "setuptools<66"',
    ),
    "an old source release on Python 3.12": (
        failed_build(traceback(BAD_VERSION, f"{PYTHON_12}/setuptools/dist.py")),
        "build-dependency-missing",
        "python=3.10",
    ),
    "a setup.py that must be a script": (
        failed_build(
            traceback("AttributeError: 'dict' object has no attribute '__A_SETUP__'", SETUP)
        ),
        "build-dependency-missing",
        "--no-use-pep517",
    ),
    "a build for an earlier distutils": (
        failed_build(
            traceback("TypeError: make() got an unexpected keyword argument 'dry_run'", SETUP)
        ),
        "build-dependency-missing",
        '"setuptools<70"',
    ),
    "a build that sees no GPU": (
        failed_build("No CUDA runtime is found\n" + traceback("Exception: no brush", SETUP)),
        "cpu-only-build",
        "FORCE_CUDA=1",
    ),
    "CuPy from source": (
        failed_build("a.cpp:1:10: fatal error: cutensor.h: No such file or directory", "cupy"),
        "compiler-missing",
        "cupy-cuda12x",
    ),
    "C for NumPy 1": (
        failed_build("brush.c:8:3: error: 'PyArray_Descr' has no member named 'subarray'"),
        "package-skew",
        '"numpy<2"',
    ),
    "a release without any wheel": (
        failed_build("error: no", "av").replace("-1.0.", "-10.0.0."),
        "wheel-unavailable",
        '"av==12.0.0"',
    ),
    "a placeholder that another package asks for": (
        "Collecting sklearn (from painter)\nThe 'sklearn' PyPI package is deprecated\n",
        "wheel-unavailable",
        "SKLEARN_ALLOW_DEPRECATED",
    ),
}

RESOLVING = {
    "the Pythons of an exact pin": (PASSED_OVER.format("==1.0"), "wheel-unavailable", "python=3.9"),
    "the Pythons of a bound": (PASSED_OVER.format(">=2.0"), "wheel-unavailable", "python=3.12"),
    "the Pythons of no pin": (PASSED_OVER.format(""), "wheel-unavailable", "one that pip lists"),
    "the tags in uv's hint": (
        UV_RESOLVES.format("painter==1.0 has no wheels with a matching Python ABI tag")
        + "hint: we only found wheels with the following Python ABI tags: `cp37m`, `cp38`\n",
        "wheel-unavailable",
        "python=3.8",
    ),
    "a release that another package asks for": (
        "ERROR: Could not find a version that satisfies the requirement brush~=0.1 (from painter) "
        "(from versions: 0.4, 0.5)\n",
        "wheel-unavailable",
        "another package asks for this one",
    ),
    "a project that the index lacks": (
        UV_RESOLVES.format("brush was not found in the package registry"),
        "wheel-unavailable",
        "no project of that name",
    ),
    "a dependency whose releases are gone": (
        UV_RESOLVES.format("only brush>=4 is available and painter==1.0 depends on brush<2"),
        "wheel-unavailable",
        "brush",
    ),
}

IMPORTS = {
    "a module that Python 3.12 dropped": (no_module("imp", "a.py"), "package-skew", "python=3.11"),
    "a module that Python 3.13 dropped": (
        no_module("imghdr", "train.py"),
        "package-skew",
        "python=3.12",
    ),
    "a popular package that is older than its dependency": (
        raised_in("botorch", f"ImportError: cannot import name 'x' from 'gpytorch' ({SITE}/g.py)"),
        "package-skew",
        "`pip install --upgrade botorch`",
    ),
    "a name that JAX refuses on its caller's behalf": (
        raised_in(
            "haiku",
            "AttributeError: module 'jax' has no attribute 'linear_util'",
            f"{SITE}/jax/_src/deprecations.py getattr",
        ),
        "package-skew",
        "`pip install --upgrade dm-haiku`",
    ),
    "a name that JAX says it removed": (
        traceback("AttributeError: jax.tree_structure was removed in JAX v0.6.0", "train.py"),
        "package-skew",
        '"jax[cuda12]<0.6.0"',
    ),
    "a name that was dropped before the table starts": (
        raised_in("blackjax", "AttributeError: module 'jax.numpy' has no attribute 'DeviceArray'"),
        "package-skew",
        "`pip install --upgrade blackjax`",
    ),
    "a pin that other packages may refuse": (
        raised_in("diffusers", "ImportError: cannot import name 'cached_download' from 'x'"),
        "package-skew",
        "`pip install --upgrade diffusers` instead",
    ),
    "an alias of NumPy's that is imported": (
        raised_in("painter", "ImportError: cannot import name 'int' from 'numpy'"),
        "package-skew",
        '"numpy<1.24"',
    ),
    "a SciPy for NumPy 2": (
        raised_in("scipy", "AttributeError: module 'numpy' has no attribute 'long'"),
        "package-skew",
        '"numpy<2" scipy',
    ),
    "a dependency's missing module": (
        no_module("langchain_community", "train.py", f"{SITE}/painter/__init__.py"),
        "package-missing",
        '`pip install "langchain-community"`, which painter imports',
    ),
    "a missing module that may be the project's": (
        no_module("gpytorch", "train.py"),
        "package-missing",
        "if gpytorch is not a part of the project",
    ),
    "a missing module that a checkpoint names": (
        no_module("trainer", "train.py", f"{SITE}/torch/serialization.py find_class"),
        "package-missing",
        "if trainer is not a part of the project",
    ),
    "a missing extension of torch": (
        no_module("mmcv", "train.py"),
        "package-missing",
        "`gpuwhy install mmcv`",
    ),
    "an import to change": (
        no_module("torchvision.transforms.functional_tensor", f"{SITE}/painter/data.py"),
        "package-skew",
        f'transforms.functional/ "{SITE}/painter/data.py"`',
    ),
    "an import to change, in a file whose name is not safe to paste": (
        no_module("torchvision.transforms.functional_tensor", "/$(reboot)/data.py"),
        "package-skew",
        "in the file that imports it",
    ),
}

OF_OLD_RELEASES = BUILDS | RESOLVING | IMPORTS
