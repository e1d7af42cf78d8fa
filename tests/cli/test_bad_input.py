import json
import math
import os
import random

import pytest

from elf_files import library, make_foreign


def assert_refused(result, *words):
    assert (result.status, result.text) == (2, "")
    for word in words:
        assert word in result.errors


def test_no_python(toy):
    toy.variables["PATH"] = "/nonexistent"
    assert_refused(toy.run(), "no python or python3 is on PATH")
    assert_refused(toy.run("--python", "nowhere/python"), "there is no Python at")
    assert_refused(toy.run("--python", toy.site), "has no bin/python")


def test_a_dead_interpreter_link_is_named_with_its_target(toy):
    toy.python.unlink()
    toy.python.symlink_to("/gone/python3.9")
    assert_refused(toy.run("--python", toy.prefix), "dead link", "/gone/python3.9")
    toy.variables["VIRTUAL_ENV"] = str(toy.prefix)
    assert_refused(toy.run(), "dead link")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("echo 'Python 2.7.18' >&2; exit 1", "needs 3.7 or later"),
        ("echo 'no such version' >&2; exit 127", "no such version"),
        ("exec /bin/sleep 60", "did not answer in time"),
        ("exec /usr/bin/yes", "did not answer in time"),
    ],
)
def test_an_interpreter_that_does_not_work(toy, body, words):
    toy.variables["GPUWHY_DEADLINE"] = "1"
    assert_refused(toy.run("--python", toy.write("fake", f"#!/bin/sh\n{body}\n", 0o755)), words)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.py", "import jax\nprint 'hello'\n", "a.py:2"),
        ("a.py", "import jax".encode("utf-16"), "UTF-16"),
        ("a.py", b"\x7fELF\0\0", "cannot parse"),
        ("a.ipynb", '{"cells": [', "not a notebook"),
        ("a.ipynb", '{"worksheets": []}', "'cells' not found"),
        ("a.ipynb", "[" * 100000, "not a notebook"),
        ("a.ipynb", '{"cells": [{"cell_type": "Code", "source": ""}]}', "the type of cell 1"),
    ],
    ids=["syntax", "utf-16", "binary", "cut-short", "no-cells", "deep", "cell-type"],
)
def test_a_script_that_does_not_parse(toy, name, content, words):
    assert_refused(toy.run(toy.write(name, content).name), words)


def test_a_notebook_may_hold_the_numbers_that_only_python_writes(clash):
    output = {"data": {"application/json": [math.nan, math.inf, -math.inf]}}
    cell = {"cell_type": "code", "source": "import jax, torch", "outputs": [output]}
    clash.write("a.ipynb", json.dumps({"cells": [cell]}))
    assert clash.check("a.ipynb").findings == ["error library-too-old"]


def test_a_script_that_cannot_be_read(toy):
    os.mkfifo(toy.root / "pipe.py")
    assert_refused(toy.run("pipe.py"), "not a regular file")
    assert_refused(toy.run("absent.py"), "absent.py: No such file")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--gpu", "RTX 9999"], "compute capability"),
        (["--driver", "12.4"], "535.183.01"),
        (["--imports", "absent"], "no module named absent"),
        (["--imports", "a..b"], "not the name of a module"),
        (["--ignore", "typo"], "not a code"),
        (["--format", "yaml"], "yaml"),
        (["--python", ""], "empty"),
        (["--nonsense"], "--nonsense"),
        (["which"], "NAME"),
        (["explain", "typo"], "not a code"),
        (["chekc"], '"chekc" is not a command or a file'),
        (["chekc", "train.py"], '"chekc" is not a command'),
        (["python", "train.py"], "name the script alone"),
        (["job.out"], "gpuwhy explain job.out"),
        (["requirements-gpu.txt"], "gpuwhy plan requirements-gpu.txt"),
        (["my env.yml"], "gpuwhy plan 'my env.yml'"),
        (["check", "job.out"], "cannot read job.out"),
        (["fix", "--pid", "1"], "fix has no flag --pid, which is for check and which"),
        (["fix", "--aply"], "See gpuwhy fix --help"),
        (["diff", "a", "b", "c"], '"c" is one argument too many'),
        (["--gpu"], "--gpu needs a value"),
        (["--pid", "0"], "not a positive number"),
        (["completions", "csh"], "bash|zsh|fish"),
    ],
)
def test_bad_usage(toy, arguments, words):
    assert_refused(toy.run(*arguments), words)


def test_unreadable_metadata_is_named_and_the_rest_is_still_checked(clash):
    metadata = next(clash.site.glob("torch-*")) / "METADATA"
    metadata.unlink()
    os.mkfifo(metadata)
    result = clash.check("--imports", "jax,torch")
    assert result.findings == ["error library-too-old"]
    assert str(metadata.parent) in result.report["unknowns"][0]["why"]


def replace_with(make):
    return lambda path: (path.unlink(), make(path))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "cut short"),
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_bytes(random.Random(1).randbytes(9000)), "not an ELF file"),
        (
            lambda path: path.write_bytes(
                path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xff")
            ),
            "damaged",
        ),
        (make_foreign, "built for ppc64"),
        (replace_with(os.mkfifo), "FIFO"),
        (replace_with(os.mkdir), "directory"),
        (replace_with(lambda path: path.symlink_to(path.name)), "loop of links"),
        (replace_with(lambda path: path.symlink_to("gone")), "does not exist"),
    ],
    ids=["cut", "empty", "noise", "scrambled", "foreign", "fifo", "folder", "loop", "dead"],
)
def test_a_spoiled_library_is_a_finding(toy, spoil, words):
    toy.jax()
    spoil(toy.site / "nvidia/cudnn/lib/libcudnn.so.8")
    result = toy.check()
    assert (result.findings, result.first["subject"]) == (
        ["error library-unloadable"],
        "libcudnn.so.8",
    )
    assert words in result.first["message"]
    assert "reinstall nvidia-cudnn-cu12" in result.first["fixes"][0]["summary"]
    assert toy.run("which", "cudnn").status == 1


@pytest.mark.parametrize(
    ("body", "words"), [("__builtin_trap();", "crashed"), ("for (;;) {}", "did not answer")]
)
def test_a_library_that_crashes_or_hangs_when_asked_is_a_finding(toy, body, words):
    toy.jax()
    library(
        toy.site / "nvidia/cudnn/lib/libcudnn.so.8",
        sources=[f"char pad[9999] = {{1}}; long cudnnGetVersion(void) {{ {body} }}"],
    )
    toy.variables["GPUWHY_DEADLINE"] = "1"
    result = toy.check()
    assert result.findings == ["error library-unloadable"]
    assert words in result.first["message"]


def test_a_driver_that_crashes_is_a_finding(toy):
    toy.jax()
    toy.variables["STAND_IN_FAULT"] = "cuInit:crash"
    result = toy.check()
    assert result.findings == ["error device-unavailable"]
    assert "crashed (Aborted) in cuInit" in result.first["message"]


def test_users_text_stays_text(toy):
    toy.jax()
    toy.put_first("LD_LIBRARY_PATH", toy.cudnn("old\x1b[2J\n\udcff", "8.2.1").parent)
    assert "old\\x1b[2J\\x0a\\xff/libcudnn.so.8" in toy.run().text
    assert toy.check().text.isascii()
