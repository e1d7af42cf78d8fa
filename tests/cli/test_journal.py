"""Whatever happens to `fix --apply` or `--undo`, the environment ends up whole."""

import itertools
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cli.repairs import with_clash, with_installer
from elf_files import BUILD
from schemas import valid
from trees import hashes

APPLY = ("fix", "--apply", "--yes")
UNDO = ("fix", "--undo")
KILL = "kill -9 $PPID; exec sleep 20"
CHANGING_CALLS = "/^(mkdir|rename|unlink|rmdir|link|symlink|fsync|f?chmod)"


def small(toy):
    """Fewer files make fewer steps."""
    for path in [*toy.prefix.glob("bin/[aA]ctivate*"), toy.prefix / "include"]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_packages_are_changed_by_the_installer_and_restored_without_it(toy):
    with_installer(toy)
    before = hashes(toy.prefix)
    result = toy.run(*APPLY)
    assert (result.status, "[3/4] uv pip install" in result.errors) == (0, True)
    assert (toy.root / "calls").read_text().endswith(" nvidia-cudnn-cu12==8.9.7.29\n")
    # Only what was replaced is kept.
    assert len(list(toy.prefix.glob(".gpuwhy/1/kept/*"))) == 6
    toy.run("-c", "import nvidia.cudnn.new", program=toy.python)
    assert list(toy.site.glob("nvidia/cudnn/new/__pycache__/*"))
    shutil.rmtree(toy.root / "tools")
    assert toy.run(*UNDO).status == 0
    assert hashes(toy.prefix) == before
    assert "no change" in toy.run(*UNDO).errors


@pytest.mark.parametrize(
    ("afterwards", "said"),
    [
        ("echo no index; exit 1", "failed with status 1"),
        ("kill -9 $$", "was ended (Killed)"),
        ("kill -INT $PPID; exec sleep 20", "interrupted"),
        ("exit 0", "did not work as its replay did"),
    ],
)
def test_a_change_that_fails_is_rolled_back_at_once(toy, afterwards, said):
    with_installer(toy, afterwards)
    before = hashes(toy.prefix)
    result = toy.run(*APPLY)
    assert result.status == 2
    assert said in result.errors
    assert "The environment is as it was" in result.errors
    assert hashes(toy.prefix) == before


def test_plain_fix_only_reports_a_repair_that_was_cut_short(toy):
    with_installer(toy, KILL)
    before = hashes(toy.prefix)
    assert toy.run(*APPLY).status == -signal.SIGKILL
    broken = hashes(toy.prefix)
    assert "a repair was cut short" in " ".join(toy.run("fix").text.split())
    unknowns = toy.run("fix", "--json").report["unknowns"]
    assert [each["decisive"] for each in unknowns if "cut short" in each["why"]] == [True]
    assert hashes(toy.prefix) == broken != before
    assert "took back a repair that was cut short" in toy.run(*UNDO).errors
    assert hashes(toy.prefix) == before


@pytest.mark.parametrize(
    ("answers", "state", "status"),
    [("n\n", "declined", 1), ("y\nn\n", "undone", 1), ("y\ny\n", "applied", 0)],
)
def test_apply_asks_before_it_recovers(toy, answers, state, status):
    with_installer(toy, f"mkdir {toy.root}/once && {{ {KILL}; }}")
    before = hashes(toy.prefix)
    toy.run(*APPLY)
    broken = hashes(toy.prefix)
    line = f"printf '{answers}' | {BUILD}/gpuwhy fix --apply --json"
    result = toy.run("-c", line, program="/bin/sh")
    assert (valid("report", result.text)["change"]["state"], result.status) == (state, status)
    assert ("nothing was changed" in result.errors) == (state == "declined")
    assert ("cut short" in result.text) == (state == "declined")
    now = hashes(toy.prefix)
    assert (now == broken, now == before) == (state == "declined", state == "undone")


def test_apply_and_undo_say_in_json_what_they_did(toy):
    script = with_clash(toy)
    for arguments, expected in [
        (["--undo"], ("none", "broken", 2)),
        (["--apply"], ("declined", "broken", 1)),
        (["--apply", "--yes"], ("applied", "ok", 0)),
        (["--apply", "--yes"], ("none", "ok", 0)),
        (["--undo"], ("undone", "broken", 0)),
    ]:
        result = toy.run("fix", script, "--json", *arguments)
        report = valid("report", result.text)
        assert (report["change"]["state"], report["verdict"], result.status) == expected
        assert ("summary" in report["change"]) == (expected[0] != "none")


def test_what_was_installed_after_a_kill_is_not_rolled_away(toy):
    with_installer(toy, KILL)
    toy.run(*APPLY)
    os.utime(toy.prefix / ".gpuwhy/1/record", (0, time.time() - 3600))
    later = toy.package("later", "1.0")
    result = toy.run(*UNDO)
    assert (result.status, later.name in result.errors, later.exists()) == (2, True, True)


def under_strace(toy, calls, fault, *arguments):
    strace = shutil.which("strace")
    if not strace or subprocess.run([strace, "-o/dev/null", "true"], check=False).returncode:
        pytest.skip("needs strace")
    options = ["-qq", f"-o{toy.root}/calls.log", f"-etrace={calls}"]
    return toy.run(*options, *fault, BUILD / "gpuwhy", *arguments, program=strace)


def steps_of(toy, *arguments):
    """Each call that changes the disk, as its name and its number among those of that name."""
    under_strace(toy, CHANGING_CALLS, [], *arguments)
    lines = (toy.root / "calls.log").read_text().splitlines()
    names = sorted(line.partition("(")[0] for line in lines if not line.startswith("---"))
    for name, same in itertools.groupby(names):
        count = len(list(same))
        # Every unchanged file is linked and unlinked alike, so most in the middle are left out.
        yield from (
            (name, at)
            for at in range(1, count + 1)
            if count < 15 or at % 8 == 0 or not 3 < at < count - 3
        )


@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("lay_out", [with_installer, with_clash])
def test_a_fault_at_each_step_of_apply_and_of_undo(toy, lay_out, fault):
    script = [lay_out(toy)] if lay_out is with_clash else lay_out(toy) or []
    small(toy)
    before = hashes(toy.prefix)
    applying = list(steps_of(toy, *APPLY, *script))
    undoing = list(steps_of(toy, *UNDO))
    assert len(applying) >= 8
    assert len(undoing) >= 8
    for command, steps in (((*APPLY, *script), applying), (UNDO, undoing)):
        for call, number in steps:
            if fault != "signal=KILL" and call.startswith(("unlink", "rmdir", "chmod", "fchmod")):
                continue
            if command == UNDO:
                assert toy.run(*APPLY, *script).status == 0
            under_strace(toy, call, [f"-einject={call}:{fault}:when={number}"], *command)
            toy.run(*UNDO)
            assert hashes(toy.prefix) == before, (command, call, number)


def test_two_at_once_do_not_interleave(toy):
    with_installer(toy, f"touch {toy.root}/started; sleep 2")
    before = hashes(toy.prefix)
    with subprocess.Popen(
        toy.command(BUILD / "gpuwhy", *APPLY), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as first:
        while not (toy.root / "started").exists() and first.poll() is None:
            time.sleep(0.01)
        meanwhile = toy.run("fix", "--json")
        second = toy.run(*APPLY)
    assert (first.returncode, second.status) == (0, 0)
    assert "another gpuwhy is changing them now" in meanwhile.text
    assert "waiting for another gpuwhy" in second.errors
    assert len((toy.root / "calls").read_text().splitlines()) == 1
    toy.run(*UNDO)
    assert hashes(toy.prefix) == before


@pytest.mark.parametrize("name", ["nvidia/cudnn/notes", "nvidia/cudnn/lib/libcudnn.so.9"])
def test_undo_refuses_where_something_else_has_changed_a_file(toy, name):
    with_installer(toy)
    toy.run(*APPLY)
    toy.write(toy.site / name, "of cuDNN 7")
    after = hashes(toy.prefix)
    result = toy.run(*UNDO)
    assert (result.status, str(toy.site / name) in result.errors) == (2, True)
    assert hashes(toy.prefix) == after


def with_sample(toy, edit=lambda text: text, name="journal-1.txt"):
    """What a journal holds after a change of two files, a link and a folder."""
    sample = Path(__file__).with_name(name).read_text()
    toy.write(toy.prefix / ".gpuwhy/1/record", edit(sample))
    toy.write(toy.prefix / ".gpuwhy/1/kept/7", "old\n")
    toy.write(toy.prefix / ".gpuwhy/1/kept/8", "gone\n")
    toy.write(toy.prefix / "share/a file", "new\n")
    toy.write(toy.prefix / "share/added/empty", "")
    (toy.prefix / "share/link").symlink_to("added")


def test_a_journal_of_format_1_is_undone(toy):
    with_sample(toy)
    assert "undone: a sample" in toy.run(*UNDO).errors
    share = toy.prefix / "share"
    assert {path.name: path.read_text() for path in share.iterdir()} == {
        "a file": "old\n",
        "gone": "gone\n",
        "link": "gone\n",
    }
    assert (share / "gone").stat().st_mode & 0o777 == 0o755
    assert not (toy.prefix / ".gpuwhy").exists()
    # No record names it.
    assert (toy.prefix / "gpuwhy-set-aside-1/share/a file").read_text() == "new\n"


def test_a_journal_of_format_2_is_undone(toy):
    far = toy.write("far/.gpuwhy-kept-1/9", "far\n").parent.parent
    with_sample(toy, lambda text: text.replace("/FAR", str(far)), "journal-2.txt")
    (toy.prefix / "etc").symlink_to(far)
    (toy.prefix / ".gpuwhy/1/kept-etc").symlink_to(far / ".gpuwhy-kept-1")
    toy.write(toy.prefix / "share/gone", "mine\n")
    assert "undone: a sample" in toy.run(*UNDO).errors
    files = [*toy.prefix.glob("share/*"), *toy.prefix.glob("gpuwhy-*/**/*"), *far.iterdir()]
    assert {
        str(path.relative_to(toy.root)): path.read_text() for path in files if path.is_file()
    } == {
        "env/share/a file": "old\n",
        "env/share/gone": "mine\n",
        "env/share/link": "mine\n",
        "env/gpuwhy-set-aside-1/share/added/empty": "",
        "env/gpuwhy-set-aside-1/share/gone": "gone\n",
        "far/settings": "far\n",
    }


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: text.replace("journal 1", "journal 99"), "a newer gpuwhy"),
        (lambda text: text.replace("share/gone", "../outside"), "line 6 is damaged"),
    ],
)
def test_a_damaged_journal_is_named_and_nothing_is_lost(toy, edit, said):
    with_sample(toy, edit)
    toy.write(toy.prefix / ".gpuwhy/lock", "")
    before = hashes(toy.root)
    result = toy.run(*UNDO)
    assert (result.status, said in result.errors, "1/record" in result.errors) == (2, True, True)
    assert hashes(toy.root) == before
