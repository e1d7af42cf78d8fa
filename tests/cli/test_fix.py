"""The fixes that reports offer, and the start-up hook that `fix` makes of a launch repair."""

import shutil
import sys

import pytest

from cli.repairs import (
    NASTY,
    TRAIN,
    make_importable,
    with_clash,
    with_installer,
    with_old_cudnn_on_path,
)
from elf_files import BUILD, library
from trees import hashes

GOOD, OLD = "8902\n1\n", "8302\n1\n"


def start(toy, script="train.py"):
    result = toy.run(script, program=toy.python)
    assert result.errors == ""
    return result.text


def apply(toy, *arguments):
    result = toy.run("fix", "--apply", "--yes", *arguments)
    assert result.status == 0, result.errors
    return result


def test_fix_shows_and_changes_nothing(toy):
    script = with_clash(toy)
    before = hashes(toy.root)
    result = toy.run("fix", script)
    assert result.status == 1
    assert "before the first import of jax or torch" in result.text
    assert "Nothing was changed" in result.text
    assert toy.run("fix", script, "--json").report["repair"]["replayed"]
    assert hashes(toy.root) == before


def test_a_healthy_environment_gets_no_repair(toy):
    toy.jax()
    before = hashes(toy.root)
    assert "repair" not in toy.run("fix", "--json").report
    assert "ok: " in apply(toy).text
    assert hashes(toy.root) == before


@pytest.mark.parametrize(("answer", "status"), [("", 1), ("n\n", 1), ("\n", 1), ("Y\n", 0)])
def test_apply_asks_first(toy, answer, status):
    script = with_clash(toy)
    line = f"printf '{answer}' | {BUILD}/gpuwhy fix {script} --apply"
    result = toy.run("-c", line, program="/bin/sh")
    assert "Make this change?" in result.errors
    assert (result.status, start(toy)) == (status, OLD if status else GOOD)


@pytest.mark.parametrize("lay_out", [with_clash, with_old_cudnn_on_path])
def test_the_hook_cures_the_real_start_with_one_copy_mapped_and_check_replays_it(toy, lay_out):
    script = lay_out(toy)
    assert start(toy) == OLD
    before = hashes(toy.root)
    assert "ok: " in apply(toy, script).text
    assert start(toy) == GOOD
    (load,) = toy.check(script).loaded("libcudnn.so.8")
    assert (load["for"], load["version"]) == ("_gpuwhy_hook", "8.9.2")
    assert {path.partition("/")[0] for path in hashes(toy.root).keys() - before.keys()} == {"env"}
    assert toy.run("fix", "--undo").status == 0
    assert hashes(toy.root) == before


def test_the_hook_loads_nothing_until_a_framework_is_imported(toy):
    apply(toy, with_clash(toy))
    toy.write("other.py", "import json\nprint('libcudnn' in open('/proc/self/maps').read())")
    assert start(toy, "other.py") == "False\n"


def test_the_hook_preloads_cudnns_parts_after_what_they_link(toy):
    script = with_old_cudnn_on_path(toy)
    for folder in (toy.root / "old", toy.site / "nvidia/cudnn/lib"):
        library(folder / "libcudnn_ops_infer.so.8")
        library(
            folder / "libcudnn_cnn_infer.so.8", needs=["libcudnn_ops_infer.so.8"], runpath="$ORIGIN"
        )
    apply(toy, script)
    toy.write(
        "maps.py",
        "import jax\nprint(*{l.split()[-1] for l in open('/proc/self/maps') if 'cudnn' in l})",
    )
    assert sorted(start(toy, "maps.py").split()) == sorted(
        map(str, toy.site.glob("nvidia/cudnn/lib/*"))
    )


def test_a_hook_whose_files_have_gone_does_nothing(toy):
    script = with_clash(toy)
    apply(toy, script)
    shutil.rmtree(toy.site / "nvidia/cudnn")
    assert start(toy) == OLD
    assert toy.check(script).findings == ["error library-too-old"]


def test_any_path_and_value_stay_text_in_the_hook(tmp_path, toy):
    odd = type(toy)(tmp_path / NASTY.replace("\n", " \t"), toy.namespaces)
    with_clash(odd)
    odd.variables["XLA_PYTHON_CLIENT_MEM_FRACTION"] = NASTY
    odd.write("train.py", f"{TRAIN}import os\nprint(os.getenv('XLA_PYTHON_CLIENT_MEM_FRACTION'))")
    apply(odd, "train.py")
    assert start(odd) == f"{GOOD}None\n"


def test_the_hook_changes_a_variable_only_from_the_value_that_failed(toy):
    toy.jax()
    make_importable(toy)
    toy.write("train.py", "import jax, os\nprint(os.environ['XLA_PYTHON_CLIENT_MEM_FRACTION'])")
    toy.variables["XLA_PYTHON_CLIENT_MEM_FRACTION"] = ".99"
    apply(toy, "train.py")
    assert start(toy) == "0.95\n"
    toy.variables["XLA_PYTHON_CLIENT_MEM_FRACTION"] = ".2"
    assert start(toy) == ".2\n"


def test_a_second_repair_adds_to_the_hook_and_is_undone_first(toy):
    apply(toy, with_clash(toy))
    toy.variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "FALSE"
    apply(toy, "train.py")
    assert (start(toy), toy.check("train.py").findings) == (GOOD, [])
    toy.run("fix", "--undo")
    assert (start(toy), toy.check("train.py").findings) == (GOOD, ["warning setting-invalid"])


def test_no_hook_can_undo_ld_preload(toy):
    toy.jax()
    old = toy.cudnn("old", "8.3.2")
    toy.variables["LD_PRELOAD"] = str(old)
    before = hashes(toy.root)
    result = toy.run("fix", "--apply", "--yes")
    assert result.status == 1
    assert "out of LD_PRELOAD" in result.text
    assert "gpuwhy run" in result.text
    assert hashes(toy.root) == before


def test_a_read_only_environment_is_said_to_be_so(toy):
    if not toy.namespaces:
        pytest.skip("needs user namespaces")
    script = with_clash(toy)
    line = f"/bin/mount --bind -o ro env env; {BUILD}/gpuwhy fix {script} --apply -y"
    result = toy.run("-c", line, program="/bin/sh")
    assert result.status == 2
    assert "is read-only for this user. `gpuwhy run" in result.errors


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="torch 1.13 has no wheels for it")
def test_a_fix_that_mixes_cuda_or_takes_the_gpu_is_never_first(clash):
    fixes = clash.check("--imports", "jax,torch").first["fixes"]
    assert [fix["confidence"] for fix in fixes] == ["likely", "likely", "possible"]
    assert all(fix["replayed"] for fix in fixes)
    assert "torch==2.1.2" in fixes[0]["commands"][-1]
    assert "torch==1.13.0+cpu" in fixes[1]["commands"][-1]
    assert "mixes CUDA 11 and 12" in fixes[2]["summary"]


def test_a_fix_that_would_break_the_other_framework_is_not_offered(toy):
    toy.jax(cudnn="8.9.2.26")
    toy.torch("2.0.0+local", cuda="12.1")
    # This torch links a function that only its own cuDNN has.
    lib = toy.site / "torch/lib"
    library(lib / "libcudnn.so.8", sources=["long cudnnGetVersion(void) { return 8302; } int own;"])
    library(
        lib / "libtorch_global_deps.so",
        needs=["libcudnn.so.8"],
        runpath="$ORIGIN",
        sources=["extern int own; int* use = &own;"],
    )
    fixes = toy.check("--imports", "torch,jax").first["fixes"]
    assert fixes
    assert not any("env" in fix for fix in fixes)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([], "uv pip install --python {root}/.venv/bin/python nvidia-cudnn-cu12==8.9.7.29"),
        (
            [".venv/lib/{python}/site-packages/pip-25.0.dist-info/METADATA"],
            "{root}/.venv/bin/python -m pip install nvidia-cudnn-cu12==8.9.7.29",
        ),
        (["uv.lock"], "uv add --project {root} nvidia-cudnn-cu12>=8.9,<9"),
        (["poetry.lock"], "poetry -C {root} add nvidia-cudnn-cu12>=8.9,<9"),
    ],
)
def test_commands_are_those_of_the_environments_own_installer(toy, files, expected):
    with_installer(toy)
    toy.prefix.rename(toy.root / ".venv")
    for name in files:
        toy.write(name.format(python=toy.site.parent.name), "")
    (command,) = toy.check("--python", ".venv").first["fixes"][0]["commands"]
    assert " ".join(command) == expected.format(root=toy.root)


def test_a_projects_manifest_is_left_to_its_owner(toy):
    with_installer(toy)
    (toy.root / ".pixi/envs").mkdir(parents=True)
    toy.prefix.rename(toy.root / ".pixi/envs/default")
    result = toy.run("fix", "--python", ".pixi/envs/default", "--apply", "--yes")
    assert result.status == 2
    assert (
        f"pixi add --manifest-path {toy.root} --pypi 'nvidia-cudnn-cu12>=8.9,<9'" in result.errors
    )
    assert not (toy.root / "calls").exists()


def test_the_administrator_gets_a_message_and_the_user_a_way_round(toy):
    toy.torch("2.11.0", cuda="13.0", cudnn="9.19.0")
    toy.variables |= {"STAND_IN_DRIVER": "535.183.01", "STAND_IN_CUDA": "12020"}
    first, *_, last = toy.check().first["fixes"]
    assert (first["kind"], first["replayed"]) == ("packages", True)
    assert last["kind"] == "admin"
    assert "535.183.01" in last["message"]
    assert last["message"].endswith("Could you please have the driver upgraded to 580 or later?")


def test_a_fix_that_is_right_but_not_enough_says_what_else_it_takes(toy):
    toy.torch()
    toy.variables["STAND_IN_FAULT"] = "cuInit:34"
    finding = toy.check().first
    assert any(
        "then PyTorch cannot find the NVIDIA driver" in each["text"] for each in finding["evidence"]
    )
    assert not any("env" in fix for fix in finding["fixes"])


def test_the_hook_of_a_copied_environment_loads_that_ones_files(toy):
    apply(toy, with_clash(toy))
    toy.python = shutil.move(toy.prefix, toy.root / "moved") / "bin/python"
    assert start(toy) == GOOD
    assert toy.check("train.py", "--python", "moved").findings == []


def test_packages_in_the_users_own_folder_are_left_to_the_user(toy):
    with_installer(toy)
    user = toy.root / "home/.local" / toy.site.relative_to(toy.prefix)
    user.parent.mkdir(parents=True)
    toy.site.rename(user)
    toy.site.mkdir()
    config = toy.prefix / "pyvenv.cfg"
    config.write_text(config.read_text().replace("packages = false", "packages = true"))
    before = hashes(toy.root)
    result = toy.run("fix", "--apply", "--yes", "--imports", "jax")
    assert result.status == 2
    assert "-m pip install --user nvidia-cudnn-cu12==8.9.7.29" in result.errors
    assert hashes(toy.root) == before


@pytest.mark.parametrize("how", ["variable", "link"])
def test_a_project_is_known_wherever_its_environment_lies(toy, how):
    with_installer(toy)
    toy.write("uv.lock", "")
    assert toy.check().first["fixes"][0]["commands"][0][:2] == ["uv", "pip"]
    if how == "link":
        (toy.root / ".venv").symlink_to(toy.prefix)
    else:
        toy.variables["UV_PROJECT_ENVIRONMENT"] = "env"
    assert toy.check().first["fixes"][0]["commands"][0][:2] == ["uv", "add"]


def test_extensions_are_pointed_at_an_installed_toolkit_of_the_right_major(toy):
    toy.torch()
    for variable, version in (("CUDA_HOME", "12.4.131"), ("CUDA_PATH", "11.8.89")):
        nvcc = toy.ptxas(f"cuda-{version}/bin", version)
        toy.write(f"cuda-{version}/version.txt", f"CUDA Version {version}\n")
        toy.variables[variable] = str(nvcc.rename(nvcc.with_name("nvcc")).parent.parent)
    finding = toy.check(script="from torch.utils.cpp_extension import CUDAExtension\n").first
    assert finding["fixes"][0]["env"] == {"CUDA_HOME": toy.variables["CUDA_PATH"]}


def test_a_fault_that_stops_two_frameworks_gets_one_fix_for_both(toy):
    toy.jax("0.4.25", "0.4.25+cuda12.cudnn89")
    toy.torch("2.2.2", cuda="12.1", cudnn="8.9.2")
    toy.variables |= {"STAND_IN_DRIVER": "470.82.01", "STAND_IN_CUDA": "11040"}
    first = toy.check("--imports", "jax,torch").first["fixes"][0]
    assert first["replayed"]
    assert "torch==2.2.2+cu118" in first["commands"][-1]
    assert any(word.startswith("jax[cuda11_pip]==") for word in first["commands"][-1])


def test_a_search_that_runs_out_of_its_budget_is_unknown_in_check_fix_and_run(toy):
    toy.jax("0.4.25", "0.4.25+cuda12.cudnn89")
    toy.torch("2.11.0", cuda="13.0", cudnn="9.19.0")
    machine = ("--imports", "torch,jax", "--gpu", "3.5", "--driver", "535")
    said = "the search ran out of its budget"
    for command in ("check", "fix"):
        report = toy.run(command, "--json", *machine).report
        assert sum(said in each["why"] for each in report["unknowns"]) >= 1
    assert said in " ".join(toy.run("fix", *machine).text.split())
    assert said in toy.run("run", "--print", *machine).errors
