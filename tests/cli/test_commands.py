import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest

from elf_files import BUILD


def test_exit_statuses(clash):
    assert clash.run("--imports", "jax").status == 0
    assert clash.run("check", "--imports", "jax,torch").status == 1
    assert clash.run().status == 0
    assert clash.run("--fail-on", "warning").status == 1


def test_an_environment_without_frameworks_is_unknown(toy):
    assert toy.check().report["verdict"] == "unknown"
    assert toy.run().status == 3


@pytest.mark.parametrize(
    ("ignored", "status"),
    [("library-too-old", 0), ("library-too-old:libcudnn.so.8", 0), ("library-too-old:other", 1)],
)
def test_ignore(clash, ignored, status):
    assert clash.run("--ignore", ignored, clash.write("a.py", "import jax, torch")).status == status


def test_the_report_has_the_contracts_shape(clash):
    report = clash.check("--imports", "jax,torch").report
    assert list(report) == [
        "schema",
        "version",
        "verdict",
        "environment",
        "findings",
        "loads",
        "tools",
        "unknowns",
    ]
    assert {"python", "frameworks", "driver", "gpus"} <= set(report["environment"])
    assert clash.run("--format", "json", "--imports", "jax,torch").report == report
    assert clash.run("--version").text == f"gpuwhy {report['version']}\n"


def test_all_loads_lists_more_than_nvidias(clash):
    assert not clash.check("--imports", "torch").loaded("libc.so.6")
    assert clash.check("--imports", "torch", "--all-loads").loaded("libc.so.6")


def test_which_gives_the_winner_for_each_user_and_why_others_lose(clash):
    newer = clash.cudnn_wheel("9.1.0.70", "cu11")
    (search,) = clash.run("which", "cudnn", "--imports", "jax,torch", "--json").report["searches"]
    assert search["for"] == ["torch", "jax"]
    assert (search["winner"]["path"], search["winner"]["version"]) == (
        f"{clash.site}/torch/lib/libcudnn.so.8",
        "8.3.2",
    )
    reasons = {loser["path"]: loser["reason"] for loser in search["losers"]}
    assert "keeps the first copy" in reasons[f"{clash.site}/nvidia/cudnn/lib/libcudnn.so.8"]
    assert "it is libcudnn.so.9" in reasons[str(newer)]


def test_which_without_imports_shows_each_framework_and_the_clash(clash):
    searches = clash.run("which", "libcudnn.so.8", "--json").report["searches"]
    assert [(each["for"], each["winner"]["version"]) for each in searches] == [
        (["jax"], "8.9.2"),
        (["torch"], "8.3.2"),
        (["torch", "jax"], "8.3.2"),
    ]


def test_which_ptxas(toy):
    toy.jax()
    toy.put_first("PATH", toy.ptxas("usr/bin", "11.2.1").parent)
    (search,) = toy.run("which", "ptxas", "--json").report["searches"]
    assert search["winner"]["version"] == "11.2.1"
    assert [(each["version"], each["reason"]) for each in search["losers"]] == [
        ("12.4.131", "its directory comes later")
    ]


def test_which_falls_back_on_a_plain_dlopen(toy):
    toy.put_first("LD_LIBRARY_PATH", toy.cudnn("opt", "8.1.0").parent)
    assert "opt/libcudnn.so.8  (8.1.0)" in toy.run("which", "cuDNN").text
    assert toy.run("which", "libnothing.so.3").status == 1


def on_terminal(toy, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    subprocess.run(
        toy.command(BUILD / "gpuwhy", "--imports", "jax,torch"), stdout=theirs, check=False
    )
    text = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return text


def test_text_respects_the_terminal_no_color_and_pipes(clash):
    assert "\x1b[1;31merror" in on_terminal(clash, 60)
    assert "\x1b" not in clash.run("--imports", "jax,torch").text
    clash.variables["NO_COLOR"] = "1"
    text = on_terminal(clash, 60)
    assert "\x1b" not in text
    # A command stays whole, so that it can be copied.
    prose = (
        line
        for line in text.splitlines()
        if not line.lstrip().startswith(("/", "export", "gpuwhy run"))
    )
    assert all(len(line) <= 60 or len(line.split()) <= 2 for line in prose)
