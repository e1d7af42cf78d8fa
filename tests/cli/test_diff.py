"""`diff` shows what changed the start-up, and folds away the rest."""

import pytest

from cli.test_snapshot import FORMAT_1, ask


@pytest.fixture
def yesterday(toy):
    toy.jax()
    toy.variables["HOME"] = str(toy.root)
    toy.write("train.py", "import jax\n")
    assert toy.run("snapshot", "train.py", "-o", "old.json").status == 0
    return toy


def that_matter(result):
    return [
        f"{each['kind']} {each.get('name', '')}".strip()
        for each in result.report["differences"]
        if each["matters"]
    ]


def test_it_worked_yesterday(yesterday):
    toy = yesterday
    unchanged = toy.run("diff", "old.json", "--json")
    assert (unchanged.status, unchanged.report["differences"]) == (0, [])

    toy.package("requests", "2.32.0")
    toy.variables["CUDA_LAUNCH_BLOCKING"] = "1"
    harmless = toy.run("diff", "old.json")
    assert harmless.status == 0
    assert "Also different: 1 package and 1 variable" in harmless.text
    assert "requests" not in harmless.text
    assert "requests" in toy.run("diff", "old.json", "--all").text

    toy.put_first("LD_LIBRARY_PATH", toy.cudnn("module/lib", "8.3.2").parent)
    toy.run("snapshot", "train.py", "-o", "new.json")
    for other in ("new.json", "env"):
        result = toy.run("diff", "old.json", other, "--json")
        assert result.status == 1
        assert that_matter(result) == [
            "verdict",
            "finding library-too-old:libcudnn.so.8",
            "library libcudnn.so.8",
            "variable LD_LIBRARY_PATH",
        ]


def test_another_driver_and_a_new_package_of_a_library(yesterday):
    toy = yesterday
    next(toy.site.glob("nvidia_cudnn*")).rename(toy.root / "removed")
    toy.cudnn_wheel("8.9.7.29")
    toy.variables["STAND_IN_DRIVER"] = "550.54.14"
    result = toy.run("diff", "old.json", "--json")
    assert that_matter(result) == ["driver", "library libcudnn.so.8", "package nvidia-cudnn-cu12"]


def test_what_a_side_does_not_hold_is_unknown_and_no_difference():
    result = ask("diff", FORMAT_1, FORMAT_1, "--imports", "mine", "--json")
    assert (result.status, result.report["differences"]) == (3, [])


def test_a_missing_side_is_named():
    result = ask("diff", FORMAT_1, "absent.json")
    assert (result.status, "cannot read absent.json" in result.errors) == (2, True)
