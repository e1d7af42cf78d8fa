"""The requirements of every installed package count in a repair, and are read only for one."""

import shutil

import pytest

from elf_files import BUILD, library

# It has no code for an H100, so the fix is a later torch.
ON_H100 = ("--imports", "torch", "--gpu", "H100", "--driver", "550.54.14")


def torch_pins(result):
    commands = [each for fix in result.first["fixes"] for each in fix.get("commands", [])]
    return [word for command in commands for word in command if word.startswith("torch==")]


@pytest.mark.parametrize(
    "requires",
    [
        ["torch==1.13.0"],
        ["torch (<2)"],
        ["torch==1.13.0; sys_platform == 'linux'"],
        ["torch==1.13.0; extra == 'srt'", "rich; extra == 'srt'"],
    ],
)
def test_any_package_can_hold_a_framework_back(toy, requires):
    toy.torch()
    toy.package("rich", "13.0", requires=["torch<99"])
    toy.package("server", "0.3.5", requires=requires)
    result = toy.check(*ON_H100)
    assert (result.findings, torch_pins(result)) == (["error gpu-arch-unsupported"], [])
    holders = [each["text"] for each in result.first["evidence"] if each["label"] == "held by"]
    assert [each.split()[0] for each in holders] == ["server"]
    assert "repair" not in toy.run("fix", "--json", *ON_H100).report


@pytest.mark.parametrize(
    "requires",
    [
        ["torch>=1.0"],
        ["torch==1.13.0; sys_platform == 'darwin'"],
        ["torch==1.13.0; extra == 'test'", "pytest; extra == 'test'"],
        ["torchdata==0.5.0"],
    ],
)
def test_a_requirement_that_is_not_in_force_holds_nothing(toy, requires):
    toy.torch()
    unheld = torch_pins(toy.check(*ON_H100))
    toy.package("server", "0.3.5", requires=requires)
    assert unheld
    assert torch_pins(toy.check(*ON_H100)) == unheld


def test_an_extra_that_another_package_asks_for_counts(toy):
    toy.torch()
    toy.package("server", "0.3.5", requires=["torch<2; extra == 's-rt'", "gone; extra == 's-rt'"])
    toy.package("server", "1.0", requires=["server[S_RT]"])
    assert torch_pins(toy.check(*ON_H100)) == []


def test_a_bound_chooses_among_the_releases(toy):
    toy.torch()
    toy.package("trainer", "1.0", requires=["torch!=2.1.*,!=2.2.*"])
    assert torch_pins(toy.check(*ON_H100))[0].startswith("torch==2.3.")


def test_a_snapshot_holds_them_too(toy):
    toy.torch()
    toy.package("server", "0.3.5", requires=["torch<2", "numpy @ https://ann:hunter2@host/n.whl"])
    assert toy.run("snapshot", "-o", "taken.json").status == 0
    assert "hunter2" not in (toy.root / "taken.json").read_text()
    result = toy.check("--from", "taken.json", *ON_H100)
    assert any("server 0.3.5" in each["text"] for each in result.first["evidence"])


def test_a_healthy_check_reads_no_other_packages_metadata(toy):
    toy.torch()
    toy.package("server", "0.3.5", requires=["torch==1.13.0"])
    strace = shutil.which("strace") or pytest.skip("needs strace")
    opened = toy.run("-f", "-e", "trace=file", BUILD / "gpuwhy", program=strace).errors
    assert "torch-1.13.0+cu116.dist-info/METADATA" in opened
    assert "server-0.3.5.dist-info/METADATA" not in opened


def test_a_lost_library_is_not_taken_for_one_with_a_longer_name(toy):
    toy.torch("2.9.1", cuda="13.0", cudnn="9.13.0")
    requires = ["nvidia-cusparselt-cu13==0.8.0", "nvidia-cusparse==12.6.3.3"]
    toy.package("torch", "2.9.1", requires=requires)
    wheel = library(toy.site / "nvidia/cu13/lib/libcusparse.so.12")
    toy.package("nvidia-cusparse", "12.6.3.3", [wheel])
    toy.package("nvidia-cusparselt-cu13", "0.8.0")
    library(
        toy.site / "torch/lib/libtorch_global_deps.so",
        needs=["libcudnn.so.9", wheel.name],
        runpath="$ORIGIN:$ORIGIN/../../nvidia/cu13/lib",
    )
    wheel.unlink()
    fix = toy.check("--gpu", "A100", "--driver", "580.65.06").first["fixes"][0]
    assert fix["commands"][-1][-2:] == ["--no-cache-dir", "nvidia-cusparse==12.6.3.3"]
    assert [step["action"] for step in fix["steps"]] == ["manual", "reinstall"]
