"""Each limit of docs/limits.md from both sides, and input whose cost once grew too quickly."""

import gzip
import json
import os
import resource
import subprocess

import pytest

from elf_files import BUILD

MIB = 1 << 20
PLAN = ("plan", "--python-version", "3.11")


def padded(text, size):
    return text + "#" * (size - len(text))


def notebook(source="import jax", **more):
    return json.dumps({"cells": [{"cell_type": "code", "source": source, **more}]})


def nested_notebook(depth):
    return notebook(metadata=0).replace("0", "[" * (depth - 3) + "]" * (depth - 3))


def timed(toy, *arguments):
    """With the seconds of CPU time, which a busy machine does not stretch."""
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = toy.run(*arguments)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result, end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime


def marker(depth):
    return "numpy; " + "(" * depth + "os_name == 'posix'" + ")" * depth


PROJECT = "[project]\ndependencies = ['numpy']\n"
ENVIRONMENT = "dependencies: [pip: [numpy]]\n"
LIMITS = {
    "script": ("a.py", lambda n: padded("import jax\n", n), 16 * MIB, "over 16 MiB"),
    "notebook depth": ("a.ipynb", nested_notebook, 1000, "nested over 1000 deep"),
    "yaml": ("e.yml", lambda n: padded(ENVIRONMENT, n), MIB, "over 1 MiB"),
    "yaml depth": ("e.yml", lambda n: f"{ENVIRONMENT}a: {'[' * n}{']' * n}", 100, "over 100 deep"),
    "aliases": ("e.yml", lambda n: f"{ENVIRONMENT}a: &a 1\nb: [{'*a, ' * n}]", 100, "aliases"),
    "toml key": ("p.toml", lambda n: f"{PROJECT}{'.'.join('a' * n)} = 1", 64, "p.toml:3: this key"),
    "toml depth": ("p.toml", lambda n: f"{PROJECT}a = {'[' * n}{']' * n}", 256, "depth"),
    "marker": ("r.txt", marker, 50, "r.txt:1: cannot understand"),
    "lines": ("r.txt", lambda n: "numpy" + "\n--pre" * (n - 1), 20000, "r.txt:20001: there are"),
}


@pytest.mark.parametrize(("name", "make", "limit", "words"), LIMITS.values(), ids=LIMITS)
def test_a_file_at_its_limit_is_read_and_one_past_it_is_refused(toy, name, make, limit, words):
    is_program = name.startswith("a.")
    if is_program:
        toy.jax()
    command = (name,) if is_program else (*PLAN, name)
    toy.write(name, make(limit))
    result = toy.run(*command)
    assert (result.status in (0, 3), result.errors) == (True, "")
    toy.write(name, make(limit + 1))
    result = toy.run(*command)
    assert (result.status, words in result.errors) == (2, True), result.errors


def test_files_include_each_other_up_to_a_limit(toy):
    for number in range(100):
        toy.write(f"{number}.txt", f"-r {number + 1}.txt")
    toy.write("100.txt", "numpy")
    assert toy.run(*PLAN, "1.txt").errors == ""
    assert "more than 100 files" in toy.run(*PLAN, "0.txt").errors


@pytest.mark.parametrize(
    ("command", "size", "words"),
    [
        (("a.ipynb",), 256 * MIB, "over 256 MiB"),
        ((*PLAN, "r.txt"), 32 * MIB, "over 32 MiB"),
        (("--from", "s.json"), 32 * MIB, "over 32 MiB"),
        (("explain", "a.log"), 32 << 30, "over 32 GiB"),
    ],
)
def test_a_huge_file_is_refused_at_once(toy, command, size, words):
    os.truncate(toy.write(command[-1], ""), size + 1)
    result, seconds = timed(toy, *command)
    assert (result.status, words in result.errors, seconds < 2) == (2, True, True)


@pytest.mark.parametrize("command", [("check",), ("explain",), ("--from",), ("diff",), PLAN])
@pytest.mark.parametrize("device", ["/dev/zero", "/dev/urandom"])
def test_a_device_without_an_end_is_refused(toy, command, device):
    result = toy.run(*command, device)
    assert result.status == 2
    assert "a device" in result.errors or "not a regular file" in result.errors


def test_a_log_may_come_late_through_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "log")
    command = [BUILD / "gpuwhy", "explain", tmp_path / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        (tmp_path / "log").write_text("RuntimeError: Found no NVIDIA driver on your system\n")
        assert "driver-missing" in process.communicate()[0]


def test_a_gzip_bomb_is_refused(toy):
    toy.write("a.gz", gzip.compress(b"\n" * MIB) * 20000)
    result = toy.run("explain", "a.gz")
    assert (result.status, "500 times its size" in result.errors) == (2, True)


@pytest.mark.parametrize(
    ("module", "why"),
    [("x = " + "(" * 201 + ")" * 201, "over 200 deep"), ("#" * (16 * MIB + 1), "over 16 MiB")],
    ids=["deep", "large"],
)
def test_a_module_past_a_limit_is_named_as_not_known(toy, module, why):
    toy.jax()
    toy.write("mine.py", module)
    unknowns = toy.check(script="import mine, jax").report["unknowns"]
    assert [each for each in unknowns if "mine" in each["what"] and why in each["why"]]


def test_a_script_that_is_too_deep_for_python_is_not_blamed_on_the_interpreter(toy):
    result = toy.run(toy.write("a.py", "x = " + "-" * 100_000 + "1").name)
    assert (result.status, "a.py:1" in result.errors) == (2, True)


def lock(count):
    package = '[[package]]\nname = "p{0}"\nversion = "1"\ndependencies = [{{ name = "p{1}" }}]\n'
    packages = "".join(package.format(n, n + 1) for n in range(count))
    return packages.replace("version", 'source = { virtual = "." }\nversion', 1)


def outputs(count):
    return notebook(outputs=[{"text": "a\n"}] * count)


LARGE = {
    "latex in a cell": ("a.ipynb", lambda: notebook('import jax\n"""' + "\n% a" * 50000 + '"""')),
    "outputs": ("log.json", lambda: outputs(50000)),
    "objects in a snapshot": ("s.json", lambda: '{"a": [' + "{}," * 100000 + "{}]}"),
    "options on a line": ("r.txt", lambda: "numpy\n" + "--pre " * 100000),
    "spaces in a spec": ("e.yml", lambda: "dependencies:\n- a 1" + " " * 200000 + "b"),
    "block nesting": ("e.yml", lambda: "dependencies:\n" + "- " * 100000),
    "long key": ("p.toml", lambda: "[" + "a." * 200000 + "a]"),
    "lock": ("uv.lock", lambda: lock(5000)),
}
COMMANDS = {"a.ipynb": (), "log.json": ("explain",), "s.json": ("--from",)}


@pytest.mark.parametrize(("name", "make"), LARGE.values(), ids=LARGE)
def test_a_large_file_takes_neither_the_stack_nor_quadratic_time(toy, name, make):
    toy.write(name, make())
    result, seconds = timed(toy, *COMMANDS.get(name, PLAN), name)
    assert result.status in (0, 2, 3)
    assert "internal error" not in result.errors
    assert seconds < 5


def test_deep_outputs_of_a_notebook_are_refused(toy):
    toy.write("a.ipynb", notebook(outputs=0).replace("0", "[" * 200000 + "]" * 200000))
    result = toy.run("explain", "a.ipynb")
    assert (result.status, "nested over 1000 deep" in result.errors) == (2, True)


@pytest.mark.parametrize("line", ["naïve = 1", "a = да", "[[\n", "[ = ]", "a = [}"])
def test_damaged_toml_is_refused_with_its_line(toy, line):
    toy.write("p.toml", PROJECT + line)
    result = toy.run(*PLAN, "p.toml")
    assert (result.status, "p.toml:3: this is not TOML" in result.errors) == (2, True)


def test_a_letter_after_a_continued_line_of_toml_is_kept(toy):
    toy.write("p.toml", PROJECT + 'description = """\\\n  Über"""')
    assert toy.run(*PLAN, "p.toml").errors == ""
