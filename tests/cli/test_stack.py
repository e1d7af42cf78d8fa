"""States of the driver and the device, and how findings combine."""

import pytest

from elf_files import BUILD, library


@pytest.mark.parametrize(
    ("variables", "findings", "words"),
    [
        ({"STAND_IN_COMPUTE_MODE": "2"}, ["error device-unavailable"], "prohibited"),
        (
            {"STAND_IN_COMPUTE_MODE": "3", "STAND_IN_USED_MIB": "900"},
            ["error device-unavailable"],
            "process 4242",
        ),
        ({"STAND_IN_COMPUTE_MODE": "3"}, [], ""),
        ({"STAND_IN_COUNT": "0", "STAND_IN_MIG": "1"}, ["error no-device"], "MIG"),
        ({"CUDA_VISIBLE_DEVICES": "all"}, ["error no-device"], '"all"'),
        ({"CUDA_VISIBLE_DEVICES": "GPU-8932f937"}, [], ""),
        ({"STAND_IN_USED_MIB": "24500"}, ["error memory-exhausted"], "64 MiB"),
    ],
)
def test_states_of_the_device(toy, variables, findings, words):
    toy.jax()
    toy.variables |= variables
    result = toy.check()
    assert result.findings == findings
    assert all(words in finding["message"] for finding in result.report["findings"])


def test_a_foreign_driver_is_taken_off_the_path_only_if_another_is_behind_it(toy):
    toy.torch()
    compat = library(toy.root / "compat/libcuda.so.1", sources=["int cuInit(void) { return 804; }"])
    toy.put_first("LD_LIBRARY_PATH", compat.parent)
    own = str(BUILD / "tests/stand_in")
    assert [fix["env"]["LD_LIBRARY_PATH"] for fix in toy.check().first["fixes"]] == [
        own,
        f"{own}:{compat.parent}:{own}",
    ]
    toy.variables["LD_LIBRARY_PATH"] = str(compat.parent)
    assert [fix["kind"] for fix in toy.check().first["fixes"]] == ["admin"]


def test_a_missing_driver_is_one_finding_for_all_frameworks(toy):
    toy.jax()
    toy.torch(cudnn="8.9.2")
    del toy.variables["LD_LIBRARY_PATH"]
    assert toy.check().findings == ["error driver-missing"]


def test_a_cuda_that_was_never_installed_is_one_finding(toy):
    toy.jax(cudnn=None)
    for path in toy.site.glob("nvidia/*/lib/*"):
        path.unlink()
    result = toy.check()
    assert result.findings == ["error library-missing"]
    assert "nvidia-cudnn-cu12" in result.first["fixes"][0]["summary"]


def test_independent_faults_come_in_the_order_that_the_program_meets_them(toy):
    toy.jax(cudnn=None, ptxas=None)
    assert toy.check("--driver", "470.82.01").findings == [
        "error driver-too-old",
        "error library-missing",
        "error ptxas-missing",
    ]


def test_a_release_newer_than_the_tables_is_judged_from_its_files_with_a_note(toy):
    toy.torch("9.0.0+cu129", "12.9", "9.99.0")
    report = toy.check().report
    assert report["verdict"] == "ok"
    assert "newer than gpuwhy's tables" in report["unknowns"][0]["why"]


def test_a_file_named_like_a_framework_is_the_cause(toy):
    toy.torch()
    toy.write("torch.py", "")
    assert toy.check(script="import torch\n").findings == ["error package-shadowed"]


@pytest.fixture
def with_tensorflow(toy):
    """JAX, and a TensorFlow that finds no CUDA library by itself."""
    toy.jax()
    folder = toy.site / "tensorflow"
    toy.write(folder / "__init__.py", "")
    toy.write(
        folder / "python/platform/build_info.py",
        "build_info = [('cuda_version', '11.8'), ('cudnn_version', '8')]",
    )
    core = library(folder / "libtensorflow_framework.so.2")
    library(
        folder / "python/_pywrap_tensorflow_internal.so", needs=[core.name], runpath="$ORIGIN/.."
    )
    toy.write(toy.site / "datasets.py", "import tensorflow")
    return toy


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("import jax, tensorflow", 1),
        ("import datasets", 1),
        ("import jax, datasets", 0),
        ("import jax, tensorflow as tf\ntf.config.set_visible_devices([], 'GPU')", 0),
    ],
)
def test_tensorflow_that_only_reads_data_needs_no_gpu(with_tensorflow, script, status):
    assert with_tensorflow.check(script=script).status == status


@pytest.mark.parametrize(
    ("driver", "findings"), [("535.183.01", ["error driver-too-old"]), ("580.65.06", [])]
)
def test_a_ptxas_of_a_later_cuda_needs_that_cudas_driver(toy, driver, findings):
    toy.jax(ptxas="13.0.88")
    assert toy.check("--driver", driver).findings == findings


def test_tensorflow_is_checked_where_only_triton_is_beside_it(with_tensorflow):
    with_tensorflow.write(with_tensorflow.site / "triton/__init__.py", "")
    assert (
        with_tensorflow.check(script="import datasets, triton")
        .findings[0]
        .startswith("error library-")
    )


@pytest.mark.parametrize(("growth", "warns"), [("", True), ("true", False)])
def test_tensorflows_pool_starves_another_framework(with_tensorflow, growth, warns):
    with_tensorflow.variables["TF_FORCE_GPU_ALLOW_GROWTH"] = growth
    findings = with_tensorflow.check("--imports", "tensorflow,jax").findings
    assert ("warning memory-preallocation" in findings) == warns


@pytest.mark.parametrize(
    ("nvlink", "flags", "findings"),
    [
        ("12.0.140", "", ["error ptxas-too-old"]),
        ("12.4.99", "", []),
        ("12.0.140", "--xla_gpu_force_compilation_parallelism=1", []),
    ],
)
def test_an_old_jax_takes_an_nvlink_that_is_older_than_its_ptxas(toy, nvlink, flags, findings):
    toy.jax()
    tool = toy.ptxas("env/bin", nvlink)
    tool.rename(tool.with_name("nvlink"))
    toy.variables["XLA_FLAGS"] = flags
    assert toy.check().findings == findings


@pytest.mark.parametrize(
    ("torch", "findings"), [("1.12.1", ["warning gpu-arch-unsupported"]), ("1.13.0", [])]
)
def test_an_old_torch_asks_its_nvrtc_for_a_gpu_that_it_does_not_know(toy, torch, findings):
    toy.torch(f"{torch}+cu116")
    assert toy.check("--gpu", "RTX 4090").findings == findings
