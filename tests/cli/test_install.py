"""`install`, with the real pip on an index of local files."""

import platform
import sys
import tarfile
import zipfile

import pytest

from cli.test_real_installer import pip, wheel
from cli.toolkits import ready_to_build
from cli.toy import fatbin_source
from trees import hashes

PYTHON_TAG = f"cp3{sys.version_info.minor}"
TAGS = f"{PYTHON_TAG}-{PYTHON_TAG}-linux_{platform.machine()}"
MAKERS = "makers/github.com/Dao-AILab/flash-attention/releases/download/v2.8.3"
FOR_ANOTHER_TORCH = "int _ZN3c105ErrorC2ESs(void); void* uses = _ZN3c105ErrorC2ESs;"
# A build backend that needs nothing. It hands over the wheel that lies beside it.
BACKEND = """import glob, json, os, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    json.dump(dict(os.environ), open("seen.json", "w"))
    {}
    return os.path.basename(shutil.copy(glob.glob("*.whl")[0], wheel_directory))
"""
PYPROJECT = (
    '[build-system]\nrequires = ["torch"]\nbuild-backend = "backend"\nbackend-path = ["."]\n'
)


@pytest.fixture
def env(toy):
    assert toy.run("-m", "ensurepip", program=toy.python).status == 0
    ready_to_build(toy)
    for name in ("wheel", "ninja", "packaging", "psutil"):
        toy.package(name, "1.0")
    toy.variables |= {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": toy.write("wheels/.keep", "").parent,
        "GPUWHY_MAKERS_URL": (toy.root / "makers").as_uri(),
    }
    return toy


def compiled(toy, name, version, *sources, to=None, requires=()):
    module = name.replace("-", "_")
    path = toy.extension(f"made/{module}", *sources)
    wheel(toy, name, version, {path.name: path.read_bytes()}, requires)
    made = toy.root / f"wheels/{module}-{version}-py3-none-any.whl"
    return made.rename(toy.write(to, "")) if to else made


def project(toy, line="pass", targets=("sm_89",)):
    toy.write("own/pyproject.toml", PYPROJECT)
    toy.write("own/backend.py", BACKEND.format(line))
    toy.write("own/kernel.cu", "")
    compiled(toy, "ops", "1.0", fatbin_source(targets), to="own/ops-1.0-py3-none-any.whl")


def test_the_release_that_keeps_the_framework_is_taken_and_undone(env):
    compiled(env, "kernels", "2.0", requires=["torch>=2.7"])
    compiled(env, "kernels", "1.0", requires=["torch==2.6.0", "helper"])
    wheel(env, "helper", "1.0", {"helper.py": ""})
    before = hashes(env.prefix)
    assert env.run("install", "kernels").status == 1
    assert hashes(env.prefix) == before
    result = env.check("install", "kernels", "--yes")
    assert (result.status, result.report["change"]["state"]) == (0, "applied")
    assert {"kernels==1.0", "helper==1.0"} < set(pip(env, "freeze").text.split())
    assert env.run("fix", "--undo").status == 0
    assert hashes(env.prefix) == before


def test_a_package_that_stands_on_the_framework_moves_where_that_is_asked_for(env):
    for version, torch in (("0.41.1", ""), ("0.45.1", ">=2.0"), ("0.50.0", ">=2.7")):
        wheel(env, "bitsandbytes", version, {"bitsandbytes.py": ""}, ["torch" + torch])
    pip(env, "install", "--no-deps", "bitsandbytes==0.41.1")
    result = env.check("install", "bitsandbytes>=0.45.1", "--yes")
    assert result.report["change"]["state"] == "applied"
    assert {"bitsandbytes==0.45.1", "torch==2.6.0+cu124"} < set(pip(env, "freeze").text.split())


def test_without_a_source_release_an_earlier_wheel_that_fits_is_taken(env):
    compiled(env, "kernels", "1.0", fatbin_source(["sm_89"]))
    for version in ("1.1.0", "1.1.1", "1.2"):
        compiled(env, "kernels", version, FOR_ANOTHER_TORCH)
    refused = env.run("install", "kernels>=1.1", "--yes")
    assert "no wheel that fits back to 1.1.1" in refused.errors
    result = env.check("install", "kernels", "--yes")
    assert (result.status, "building" in result.errors) == (0, False)
    assert "kernels==1.0" in pip(env, "freeze").text.split()


def test_with_a_source_release_that_is_built_in_place_of_an_earlier_wheel(env):
    project(env)
    compiled(env, "ops", "0.9", fatbin_source(["sm_89"]))
    compiled(env, "ops", "1.0", FOR_ANOTHER_TORCH)
    with tarfile.open(env.root / "wheels/ops-1.0.tar.gz", "w:gz") as archive:
        archive.add(env.root / "own", "ops-1.0")
    assert env.check("install", "ops>=0.9", "--yes").status == 0
    assert "ops==1.0" in pip(env, "freeze").text.split()


def test_the_makers_wheel_is_chosen_by_its_symbols_and_not_by_its_name(env):
    name = "flash_attn-2.8.3+cu12torch2.6cxx11abi{}-" + TAGS + ".whl"
    compiled(env, "flash-attn", "2.8.3+cu12torch2.7cxx11abitrue", FOR_ANOTHER_TORCH)
    compiled(env, "flash-attn", "2.8.3", FOR_ANOTHER_TORCH, to=f"{MAKERS}/{name.format('FALSE')}")
    good = compiled(env, "flash-attn", "2.8.3", to=f"{MAKERS}/{name.format('TRUE')}")
    result = env.run("install", "flash-attn", "--yes")
    assert result.status == 0, result.errors
    assert "needs the symbol _ZN3c105ErrorC2ESs" in result.errors
    (installed,) = env.site.glob("flash_attn*.so")
    assert installed.read_bytes() == zipfile.ZipFile(good).read(installed.name)


def test_a_named_wheel_without_code_for_the_gpu_is_refused(env):
    path = compiled(env, "kernels", "1.0", fatbin_source(["sm_90"]))
    result = env.run("install", path, "--yes")
    assert (result.status, "no code for compute capability 8.9" in result.errors) == (2, True)


def test_a_directory_is_built_for_the_gpu_and_again_for_another(env):
    project(env)
    result = env.run("install", "./own", "--yes")
    assert result.status == 0, result.errors
    assert '"TORCH_CUDA_ARCH_LIST": "8.9"' in (env.root / "own/seen.json").read_text()
    project(env, targets=["sm_90"])
    env.write("ops/setup.py", "").unlink()
    result = env.run("install", "ops", "--gpu", "H100", "--yes")
    assert "has no code for compute capability 9.0" in result.errors
    assert '"TORCH_CUDA_ARCH_LIST": "9.0"' in (env.root / "own/seen.json").read_text()


def test_a_build_that_leaves_its_kernels_out_on_a_login_node_is_pointed_out(env):
    project(env)
    assert "no GPU code" not in env.run("install", "./own", "--gpu", "L4", "--yes").errors
    compiled(env, "ops", "1.0", to="own/ops-1.0-py3-none-any.whl")
    assert "built with no GPU code" in env.run("install", "./own", "--gpu", "L4", "--yes").errors


def test_a_failed_build_ends_with_its_first_error_and_the_log(env):
    errors = "a.cu:3:10: fatal error: glm.hpp: No such file or directory\\nb.cu:1: error: other"
    project(env, f'print("{errors}"); raise RuntimeError("Error compiling objects")')
    before = hashes(env.prefix)
    result = env.run("install", "./own", "--yes")
    first, cause, log, _ = result.errors.splitlines()[-4:]
    assert (result.status, first.endswith("glm.hpp: No such file or directory")) == (2, True)
    assert "git submodule" in cause
    assert "b.cu:1: error: other" in (env.root / log.split()[-1]).read_text()
    assert hashes(env.prefix) == before
    assert list(env.root.glob("home/.cache/gpuwhy/work/*")) == []


def test_a_package_that_does_not_import_is_rolled_back(env):
    wheel(env, "kernels", "1.0", {"kernels.py": "raise ImportError('no luck')"})
    before = hashes(env.prefix)
    result = env.run("install", "kernels", "--yes")
    assert (result.status, "ImportError: no luck" in result.errors) == (2, True)
    assert hashes(env.prefix) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "needs SPEC or DIR"),
        (["./empty"], "empty/inner has one"),
        (["./absent"], "does not exist"),
        (["a b"], "neither a directory nor a requirement"),
        (["torch==2.7.0"], "keeps torch 2.6.0+cu124"),
    ],
)
def test_bad_input_names_its_cause(toy, arguments, words):
    ready_to_build(toy)
    toy.write("empty/inner/setup.py", "")
    result = toy.run("install", *arguments, "--yes")
    assert (result.status, words in result.errors) == (2, True), result.errors
