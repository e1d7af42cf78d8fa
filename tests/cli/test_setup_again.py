"""A second `setup` of a project takes the pins that the first has proven."""

import shutil

import pytest

from cli.index import RTX_4090, RTX_5090
from cli.test_setup import SETUP, index, installed, painter, pytestmark, set_up, starts

__all__ = ["index", "pytestmark"]
SCRIPT = "import torch, canvas, easel\ncanvas.draw()\n"


@pytest.fixture
def imports(toy, index):
    """How often easel has been imported. Its first release is one that must be mended."""
    tally = toy.write("tally", "")
    index.add("easel", "1.0", "2025-02-01", "from torch import gone")
    index.add("easel", "1.1", "2025-03-10", f"open({str(tally)!r}, 'a').write('.')")
    return lambda: len(tally.read_text())


def again(toy, *arguments):
    shutil.rmtree(toy.root / "made")
    return set_up(toy, *arguments)


def is_proven(result):
    return "proven_on" in result.report["project"]["setup"]


def test_it_makes_the_same_environment_and_says_that_it_imported_nothing(toy, imports):
    painter(toy, "torch\ncanvas\neasel\n", SCRIPT)
    first, pins, count = set_up(toy), installed(toy), imports()
    second = again(toy)
    assert (pins["easel"], is_proven(first), is_proven(second)) == ("1.1", False, True)
    assert (second.status, installed(toy), imports()) == (0, pins, count)
    assert "imports" not in second.report
    assert "--refresh" in second.errors
    for key in ("changes", "packages", "left_out", "start"):
        assert second.report["project"]["setup"][key] == first.report["project"]["setup"][key]
    assert (is_proven(again(toy)), starts(toy)) == (True, True)


@pytest.mark.parametrize("change", ["refresh", "gpu", "requirement", "code", "variable", "damage"])
def test_what_could_change_the_outcome_starts_it_anew(toy, imports, change):
    folder = painter(toy, "torch\ncanvas\neasel\n", SCRIPT)
    set_up(toy)
    count = imports()
    if change == "requirement":
        (folder / "requirements.txt").write_text("torch\ncanvas<2\neasel\n")
    elif change == "code":
        (folder / "train.py").write_text(SCRIPT + "torch.zeros\n")
    elif change == "variable":
        toy.variables["LD_LIBRARY_PATH"] = str(folder)
    elif change == "damage":
        (kept,) = toy.root.rglob("proven/*.json")
        kept.write_bytes(kept.read_bytes()[:200])
    arguments = {"refresh": ("--refresh", *RTX_4090), "gpu": RTX_5090}.get(change, ())
    second = again(toy, *arguments)
    assert (second.status, is_proven(second), imports() > count) == (0, False, True)


def test_a_use_that_failed_is_tried_and_reported_again(toy, index):
    painter(toy, script="import torch, canvas\ndef later(): canvas.darw()\n")
    first, second = set_up(toy), again(toy)
    assert (is_proven(second), second.findings) == (True, ["warning package-skew"])
    assert second.first["evidence"] == first.first["evidence"]


def test_a_run_that_ended_broken_proves_nothing(toy, index):
    painter(toy, script="import torch, easel\n")
    assert set_up(toy).status == 1
    index.add("easel", "1.0", "2024-01-01")
    assert (again(toy).status, starts(toy)) == (0, True)


def test_pins_that_the_index_has_lost_fail_once_and_leave_nothing(toy, index):
    index.add("canvas", "0.9", "2024-01-01", "def draw(): pass")
    painter(toy)
    set_up(toy)
    page = index.folder / "canvas/index.html"
    page.write_text(page.read_text().replace("canvas-1.0", "other-1.0"))
    shutil.rmtree(toy.root / "made")
    assert toy.run(*SETUP, "--yes", *RTX_4090).status == 2
    assert not (toy.root / "made").exists()
    assert (set_up(toy).status, installed(toy)["canvas"]) == (0, "0.9")
