"""The five reported failures, with the reported versions, which no index serves for real."""

import sys

import pytest


def test_a_torchs_cudnn_wins_although_jax_is_imported_first(clash):
    result = clash.check(script="import jax\nimport torch\n")
    assert (result.status, result.findings) == (1, ["error library-too-old"])
    finding = result.first
    assert (finding["subject"], finding["found"], finding["needed"]) == (
        "libcudnn.so.8",
        "8.3.2",
        ">=8.8,<9",
    )
    assert finding["location"] == {"file": "train.py", "line": 2}
    assert [
        each["path"] for each in finding["evidence"] if each.get("label") in ("loads", "unused")
    ] == [
        f"{clash.site}/torch/lib/libcudnn.so.8",
        f"{clash.site}/nvidia/cudnn/lib/libcudnn.so.8",
    ]
    (load,) = result.loaded("libcudnn.so.8")
    assert (load["scenario"], load["phase"], load["found_by"]) == ("jax,torch", "import", "runpath")


def test_a_gives_the_same_report_from_its_serialised_world(clash):
    live = clash.check("--test-record", "world.json", script="import jax\nimport torch\n")
    clash.prefix.rename(clash.root / "gone")
    assert clash.check("--test-replay", "world.json").report == live.report
    assert live.findings == ["error library-too-old"]


@pytest.mark.parametrize(
    "script",
    ["import jax\n", "import torch\n", "import jax\nkey = jax.random.PRNGKey(0)\nimport torch\n"],
)
def test_a_is_silent_where_jax_does_not_get_torchs_copy(clash, script):
    assert clash.check(script=script).report["verdict"] == "ok"


def test_a_is_a_warning_that_names_the_imports_without_a_script(clash):
    result = clash.check()
    assert (result.status, result.findings) == (0, ["warning library-too-old"])
    assert "imports jax, then torch" in result.first["only_if"]


def test_b_is_a_warning_from_the_script_and_an_error_once_confirmed(clash):
    clash.write(clash.site / "rl/__init__.py", "from . import runner\n")
    clash.write(clash.site / "rl/runner.py", "import torch\n\ndef make():\n    import simulator\n")
    clash.write(clash.site / "simulator.py", "import jax.numpy as jnp\n")
    result = clash.check(script="\nimport rl\n")
    assert (result.status, result.findings) == (0, ["warning library-too-old"])
    evidence = "\n".join(each["text"] for each in result.first["evidence"])
    assert "train.py:2 imports rl\n" in evidence
    assert "rl/runner.py:1 imports torch" in evidence
    assert "rl/runner.py:4 imports simulator, inside a function" in evidence
    assert clash.check("--imports", "rl,simulator").findings == ["error library-too-old"]


def test_b_is_cured_by_torchs_cpu_build(toy):
    toy.jax()
    toy.torch("1.13.0+cpu", cuda=None)
    result = toy.check("--imports", "torch,jax")
    assert (result.status, result.findings, result.first["fixes"]) == (
        0,
        ["warning cpu-only-build"],
        [],
    )


def test_c_no_cudnn(toy):
    toy.jax("0.4.9", "0.4.9+cuda12.cudnn88", cudnn=None)
    result = toy.check()
    assert (result.findings, result.first["subject"]) == (
        ["error library-missing"],
        "libcudnn.so.8",
    )


def test_c_is_unknown_on_a_login_node_and_broken_inside_a_job(toy):
    toy.jax("0.4.9", "0.4.9+cuda12.cudnn88", cudnn=None)
    toy.write("env/bin/sbatch", "", 0o755)
    driver = toy.variables.pop("LD_LIBRARY_PATH")
    result = toy.check()
    if "NVIDIA card" in toy.run().text:
        pytest.skip("this machine has a GPU, so it is no login node")
    assert (result.status, result.findings) == (3, [])
    toy.variables |= {"SLURM_JOB_ID": "7", "LD_LIBRARY_PATH": driver}
    assert toy.check().findings == ["error library-missing"]


def test_d_old_ptxas_and_a_starved_card(toy):
    toy.jax("0.4.4", "0.4.4+cuda12.cudnn88", ptxas=None)
    ptxas = toy.ptxas("usr/bin", "10.1.243")
    toy.put_first("PATH", ptxas.parent)
    toy.variables |= {
        "STAND_IN_TOTAL_MIB": "8192",
        "STAND_IN_USED_MIB": "500",
        "STAND_IN_DISPLAY": "1",
    }
    result = toy.check()
    assert result.findings == ["warning ptxas-too-old", "warning memory-preallocation"]
    assert result.report["tools"] == [
        {"name": "ptxas", "for": "jax", "path": str(ptxas), "version": "10.1.243"}
    ]
    assert result.report["findings"][1]["found"] == "319 MiB"


def test_e_cudnn_9_from_two_sets_of_wheels_on_python_3_8(toy):
    toy.jax("0.4.13", "0.4.13+cuda12.cudnn89", cudnn="9.2.0.82")
    toy.cudnn_wheel("9.2.0.82", "cu11")
    toy.package("nvidia-cublas-cu11", "11.11.3.6")
    result = toy.check("--test-record", "world.json")
    assert (result.findings, result.first["found"]) == (["error library-wrong-major"], "9.2.0")
    advice = result.first["fixes"][0]["summary"]
    assert "uninstall every nvidia-*-cu11" in advice
    assert '"nvidia-cudnn-cu12>=8.9,<9"' in advice
    assert "reinstall nvidia-cublas-cu12==" in advice

    world = toy.root / "world.json"
    version = ".".join(map(str, sys.version_info[:3]))
    world.write_text(world.read_text().replace(f'"version":"{version}"', '"version":"3.8.18"'))
    assert "a newer Python" in toy.check("--test-replay", world).first["fixes"][1]["summary"]
