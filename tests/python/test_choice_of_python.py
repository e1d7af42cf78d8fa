"""However gpuwhy was installed and started, it examines the Python that the user means."""

import shutil

import pytest

from cli.toy import Toy

UVX = ("cache/archive-v0", "../CACHEDIR.TAG")
TOOLS = {
    "uvx": UVX,
    "uv tool": ("tools", "env/uv-receipt.toml"),
    "pre-commit": ("repo", "env/.install_state_v1"),
}


def examined(result):
    return result.report["environment"]["python"]["path"]


def in_front_of(toy, folder, mark):
    own = Toy(toy.root / folder, toy.namespaces).with_gpuwhy()
    own.write(mark, "")
    toy.put_first("PATH", own.prefix / "bin")
    return own


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_own_environment_is_passed_over(clash, tool):
    in_front_of(clash, *TOOLS[tool]).package("pip", "25.0")
    result = clash.run("--json", "--imports=jax,torch", program="gpuwhy")
    assert (examined(result), result.findings) == (str(clash.python), ["error library-too-old"])


@pytest.mark.parametrize("command", ["run", "trace"])
def test_a_command_does_not_get_the_tools_environment_either(toy, command):
    toy.variables["VIRTUAL_ENV"] = in_front_of(toy, *TOOLS["pre-commit"]).prefix
    code = "import os, sys; print(sys.prefix, os.getenv('VIRTUAL_ENV'))"
    assert toy.run(command, "--", "python", "-c", code).text == f"{toy.prefix} None\n"


def test_one_that_was_given_other_packages_is_examined(toy):
    own = in_front_of(toy, *UVX)
    own.torch()
    assert examined(toy.check()) == str(own.python)


def test_the_users_own_is_examined_even_if_it_holds_only_gpuwhy(toy):
    own = in_front_of(toy, "new", "README")
    assert examined(toy.check()) == str(own.python)


def test_python_m_examines_that_python_and_says_so(clash):
    other = Toy(clash.root / "other", clash.namespaces).with_gpuwhy()
    result = clash.run("-m", "gpuwhy", "--json", program=other.python)
    assert (result.status, examined(result)) == (3, str(other.python))
    because = result.report["environment"]["python"]["chosen_because"]
    assert because == "the one that gpuwhy was started from"

    given = ["--json", "--imports=jax,torch", f"--python={clash.prefix}"]
    result = clash.run("-m", "gpuwhy", *given, program=other.python)
    assert (result.status, examined(result)) == (1, str(clash.python))


def test_python_m_leaves_no_mark_on_a_command(toy):
    toy.with_gpuwhy()
    command = ["/bin/sh", "-c", "echo $GPUWHY_CALLING_PYTHON; /bin/grep SigIgn /proc/self/status"]
    through_python = toy.run("-m", "gpuwhy", "run", "--", *command, program=toy.python)
    assert "SigIgn" in through_python.text
    assert through_python.text == toy.run("run", "--", *command).text


def test_an_install_with_target_finds_its_program(toy):
    target = toy.root / "target"
    (target / "bin").mkdir(parents=True)
    shutil.move(toy.with_gpuwhy().site / "gpuwhy", target)
    toy.variables["PYTHONPATH"] = target
    (toy.prefix / "bin/gpuwhy").rename(target / "bin/gpuwhy")
    assert toy.run("-m", "gpuwhy", "--version", program=toy.python).text.startswith("gpuwhy ")

    (target / "bin/gpuwhy").unlink()
    result = toy.run("-m", "gpuwhy", program=toy.python)
    assert result.status == 2
    assert result.errors.startswith(f"gpuwhy: the gpuwhy program is in none of {target}/bin, ")
