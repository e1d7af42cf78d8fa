"""What release 0.1.0 left in an environment goes on working. Its snapshot is among the scenes."""

import os

import pytest

from cli.repairs import TRAIN
from contract.samples import (
    describe,
    install_saved_hook,
    lay_out_saved_repair,
    read_tag,
    saved_trees,
    with_need_of_a_hook,
)
from trees import hashes

SHOW = """import os, shutil
print(os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"], shutil.which("ptxas").split("/")[-3])
"""
CURED, FAULTY = ["8902", "1", "0.95", "cuda"], ["8302", "1", ".99", "old"]


def test_the_journal_of_a_real_repair_is_undone(toy):
    lay_out_saved_repair(toy.prefix)
    before, after = saved_trees()["before"], saved_trees()["after"]
    result = toy.run("fix", "--undo")
    assert result.status == 0, result.errors
    paths = {name: toy.prefix / name for name in before | after}
    now = {name: describe(path, read_tag) for name, path in paths.items() if os.path.lexists(path)}
    assert now == before


@pytest.fixture
def faulty(toy):
    with_need_of_a_hook(toy)
    toy.write("show.py", TRAIN + SHOW)
    return toy


def start(toy):
    """Gives the cuDNN that the program gets, how many it maps, its pool, and whose ptxas."""
    result = toy.run("show.py", program=toy.python)
    assert result.errors == ""
    return result.text.split()


def test_the_hook_works_and_check_knows_what_it_does(faulty):
    assert (start(faulty), faulty.check("train.py").status) == (FAULTY, 1)
    install_saved_hook(faulty)
    result = faulty.check("train.py")
    assert (start(faulty), result.findings, result.status) == (CURED, [], 0)


def test_the_hook_is_removed(faulty):
    assert start(faulty) == FAULTY
    before = hashes(faulty.prefix)
    install_saved_hook(faulty)
    assert start(faulty) == CURED
    assert faulty.run("fix", "--undo").status == 0
    assert hashes(faulty.prefix) == before


def test_a_later_repair_keeps_what_the_hook_does(faulty):
    install_saved_hook(faulty)
    faulty.variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "FALSE"
    assert faulty.run("fix", "train.py", "--apply", "--yes").status == 0
    assert (start(faulty), faulty.check("train.py").findings) == (CURED, [])
    assert faulty.run("fix", "--undo").status == 0
    assert start(faulty) == CURED
    assert faulty.check("train.py").findings == ["warning setting-invalid"]
