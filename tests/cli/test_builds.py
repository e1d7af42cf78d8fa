"""The prediction of a build, and the toolkit that gpuwhy makes."""

import shlex
import shutil
import subprocess

import pytest

from cli.toolkits import LOADS, compiler, ready_to_build, toolkit, with_compilers, with_conda
from elf_files import BUILD

MAKE_TOOLKIT = ("install", "--toolkit", "--yes")


@pytest.fixture
def ready(toy):
    ready_to_build(toy)
    return toy


def faults(toy, *arguments):
    report = toy.check(*(arguments or ["ops/setup.py"])).report
    return [f"{each['code']} {each['subject']}" for each in report["findings"]]


def exported(text):
    return dict(shlex.split(line)[1].split("=", 1) for line in text.splitlines())


def test_a_whole_toolchain_has_no_fault_and_needs_no_driver(ready):
    assert faults(ready) == []
    ready.variables |= {"LD_LIBRARY_PATH": "", "TORCH_CUDA_ARCH_LIST": "8.0 9.0a;8.9+PTX"}
    assert ready.check("ops/setup.py").report["verdict"] == "ok"


@pytest.mark.parametrize(
    "name", ["bin/nvcc", "include/cusparse.h", "include/cuda_runtime_api.h", "lib64/libcudart.so"]
)
def test_each_missing_part_is_named(ready, name):
    (ready.root / "cuda" / name).unlink()
    assert faults(ready) == [f"compiler-missing {name.partition('/')[2]}"]


@pytest.mark.parametrize(
    ("options", "subject"),
    [
        ({"major": 13}, None),
        ({"major": 14}, "gcc"),
        ({"major": 8}, "gcc"),
        ({"major": 17, "clang": True}, None),
        ({"major": 18, "clang": True}, "gcc"),
        ({"glibc": 40}, None),
        ({"glibc": 41}, "glibc"),
    ],
)
def test_the_compiler_must_suit_nvcc_and_torch(ready, options, subject):
    with_compilers(ready, **options)
    assert faults(ready) == ([f"toolkit-mismatch {subject}"] if subject else [])


@pytest.mark.parametrize(
    ("targets", "fault"),
    [
        ("", "build-target-unknown TORCH_CUDA_ARCH_LIST"),
        ("8.8", "build-target-unknown 8.8"),
        ("12.0", "toolkit-mismatch 12.0"),
    ],
)
def test_the_gpu_must_be_named_and_known(ready, targets, fault):
    ready.variables |= {"LD_LIBRARY_PATH": "", "TORCH_CUDA_ARCH_LIST": targets}
    assert faults(ready) == [fault]


def test_allowing_an_unsupported_gcc_is_no_cure(ready):
    with_compilers(ready, major=14)
    ready.variables["NVCC_APPEND_FLAGS"] = "-allow-unsupported-compiler"
    assert faults(ready) == ["toolkit-mismatch gcc"]


def test_another_compiler_on_path_is_the_fix_and_a_snapshot_agrees(ready):
    with_compilers(ready, major=14)
    older = {"CC": compiler(ready, "env/bin/gcc-12"), "CXX": compiler(ready, "env/bin/g++-12")}
    fix = ready.check("ops/setup.py").first["fixes"][0]
    assert (fix["env"], fix["replayed"]) == ({name: str(older[name]) for name in older}, True)
    ready.write("saved.json", ready.run("snapshot", "ops/setup.py").text)
    assert faults(ready, "--from", "saved.json") == ["toolkit-mismatch gcc"]


def test_a_dry_run_predicts_and_changes_nothing(ready):
    fetches = with_conda(ready)
    assert ready.check("install", "ops", "--dry-run").status == 0
    toolkit(ready, version="11.8.89")
    result = ready.check("install", "ops", "--dry-run", "--gpu", "H100")
    assert result.findings == ["error toolkit-mismatch"]
    assert result.report["repair"]["env"]["TORCH_CUDA_ARCH_LIST"] == "9.0"
    assert ready.check("install", "einops", "--dry-run").findings == ["warning toolkit-mismatch"]
    assert (fetches.read_text(), (ready.root / "home").exists()) == ("", False)


@pytest.mark.parametrize(
    ("variables", "package", "jobs"),
    [
        ({"SLURM_MEM_PER_NODE": "7000"}, "ops", "1"),
        ({"SLURM_MEM_PER_CPU": "1000"}, "flash-attn", "1"),
        ({"SLURM_CPUS_ON_NODE": "1"}, "ops", "1"),
        ({"MAX_JOBS": "33"}, "ops", "33"),
    ],
)
def test_jobs_follow_slurms_limits(ready, variables, package, jobs):
    ready.variables |= variables
    assert ready.check("install", package, "--dry-run").report["repair"]["env"]["MAX_JOBS"] == jobs


def test_two_runs_at_once_fetch_one_toolkit(ready):
    fetches = with_conda(ready, "sleep 1")
    del ready.variables["CUDA_HOME"]
    command = ready.command(BUILD / "gpuwhy", *MAKE_TOOLKIT)
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    printed = {each.communicate()[0] for each in runs}
    assert [each.returncode for each in runs] == [0, 0]
    assert fetches.read_text().count("cuda-version=12.4 cuda-nvcc-impl") == 1
    ready.variables |= exported(*printed)
    assert faults(ready) == []


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("echo 'error: Download error (6) Could not resolve host'; exit 1", "Check the network"),
        ("echo 'cp: No space left on device'; exit 1", "the disk is full"),
        ("kill -INT $PPID; sleep 20", "interrupted"),
    ],
)
def test_a_fetch_that_fails_leaves_nothing(ready, ending, words):
    with_conda(ready, ending)
    del ready.variables["CUDA_HOME"]
    result = ready.run(*MAKE_TOOLKIT)
    assert (result.status, words in result.errors) == (2, True)
    assert list(ready.root.glob("home/.cache/gpuwhy/*/*/*")) == []


def test_a_release_that_only_drivers_have_is_not_fetched(toy):
    fetches = with_conda(toy)
    with_compilers(toy)
    assert toy.run(*MAKE_TOOLKIT, "--gpu", "A100", "--driver", "565.57.01").status == 0
    assert "cuda-version=12.6 " in fetches.read_text()


def test_without_a_source_for_a_compiler_the_way_out_is_named(ready):
    with_compilers(ready, glibc=41)
    result = ready.run("install", "ops", "--yes")
    assert (result.status, "GCC from conda-forge" in result.errors) == (2, True)
    assert "micromamba" in result.errors


def test_fix_supplies_the_toolkit_through_its_hook_and_run_uses_it(ready):
    with_conda(ready)
    shutil.rmtree(ready.variables.pop("CUDA_HOME"))
    ready.write("train.py", LOADS)
    assert ready.check("train.py").first["fixes"][0]["commands"][0][:2] == ["gpuwhy", "fix"]
    assert ready.run("fix", "--apply", "--yes", "train.py").status == 0
    asked = ready.run("-c", "import os; print(os.environ['CUDA_HOME'])", program=ready.python)
    assert "/.cache/gpuwhy/homes/" in asked.text
    assert ready.run("fix", "--undo").status == 0
    launch = ready.run("run", "--print", "--", "python", "train.py")
    assert exported(launch.text) == {"CUDA_HOME": asked.text.strip()}


def gencode(*numbers):
    return " ".join(f"-gencode=arch=compute_{each},code=sm_{each}" for each in numbers)


@pytest.mark.parametrize(
    ("given", "wanted", "passed"),
    [
        ("-gencode arch=compute_70,code=sm_70 -c a.cu -arch sm_80", "89", f"-c a.cu {gencode(89)}"),
        (f"{gencode(80, '90a')} a.cu", "89 90", f"{gencode('90a')} a.cu {gencode(89)}"),
        (f"{gencode('90a')} a.cu", "89", f"{gencode('90a')} a.cu"),
        (f"{gencode(70)} a.cu", "", f"{gencode(70)} a.cu"),
        ("--version", "89", "--version"),
    ],
)
def test_its_nvcc_builds_for_the_wanted_gpus_alone(ready, given, wanted, passed):
    ready.variables["HOME"] = str(ready.root / "it's a $HOME")
    home = exported(ready.run(*MAKE_TOOLKIT).text)["CUDA_HOME"]
    ready.variables["GPUWHY_BUILD_FOR"] = wanted
    printed = ready.run(*given.split(), program=f"{home}/bin/nvcc").text
    assert printed.splitlines()[1] == f"{passed} -I{home}/include"
