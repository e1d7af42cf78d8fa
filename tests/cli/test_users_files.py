"""No command loses a file of the user's, and what is said to be restored is so."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from cli.repairs import with_clash, with_installer
from cli.test_journal import APPLY, KILL, UNDO, under_strace
from elf_files import BUILD
from trees import hashes

WORK = (
    "cd {prefix}; echo new > new.py; echo more >> train.py; rm old.py; mkdir results; "
    "echo saved > src/repo/swap; mv src/repo/swap src/repo/main.py; mv src/repo/a src/repo/b; "
    "echo tool > bin/mine; echo patched >> {site}/jax/version.py; cd {site}"
)


def with_project(toy):
    for name in ("train.py", "old.py", "src/repo/main.py", "src/repo/a"):
        toy.write(toy.prefix / name, "# mine\n")


def work_of(toy):
    return WORK.format(prefix=toy.prefix, site=toy.site).replace("patched", "'# patched'")


def after_only_the_work(toy):
    """The environment as it would be if gpuwhy had never run."""
    copy = type(toy)(toy.root / "copy", toy.namespaces)
    shutil.rmtree(copy.prefix)
    shutil.copytree(toy.prefix, copy.prefix, symlinks=True)
    assert os.system(work_of(copy)) == 0
    return hashes(copy.prefix)


def as_format_1(toy):
    record = toy.prefix / ".gpuwhy/1/record"
    status = record.stat()
    record.write_text(record.read_text().replace("gpuwhy-journal 2", "gpuwhy-journal 1"))
    os.utime(record, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("convert", [lambda _: None, as_format_1], ids=["format 2", "format 1"])
def test_work_after_a_kill_stays(toy, convert):
    with_installer(toy, KILL)
    with_project(toy)
    expected = after_only_the_work(toy)
    toy.run(*APPLY)
    convert(toy)
    assert os.system(work_of(toy)) == 0
    toy.run("fix")
    assert toy.run(*UNDO).status == 0
    assert hashes(toy.prefix) == expected


@pytest.mark.parametrize(("end", "status"), [("", 0), ("; exit 1", 2)])
def test_work_during_the_install_stays(toy, end, status):
    with_installer(toy, work_of(toy) + end)
    with_project(toy)
    expected = after_only_the_work(toy)
    assert toy.run(*APPLY).status == status
    toy.run(*UNDO)
    assert hashes(toy.prefix) == expected


def test_format_1_lists_the_users_work_but_does_not_take_it_back(toy):
    toy.write(toy.prefix / ".gpuwhy/1/kept/1", "old\n")
    for name in ("new.py", "train.py"):
        toy.write(toy.prefix / name, "new\n")
    entry = "f 420 4 1 1"
    lines = [
        *("gpuwhy-journal 1", "state applied", "summary a", "part ."),
        f"before {entry} 1 train.py",
        *(f"after {entry} 873091272 {name}" for name in ("new.py", "train.py")),
    ]
    toy.write(toy.prefix / ".gpuwhy/1/record", "\n".join([*lines, "end"]))
    assert toy.run(*UNDO).status == 0
    assert [path.read_text() for path in toy.prefix.glob("*.py")] == ["new\n", "new\n"]


def test_files_that_no_record_names_yet_are_moved_aside(toy):
    with_installer(toy, at_the_end=KILL)
    before = hashes(toy.prefix)
    toy.run(*APPLY)
    toy.write(toy.site / "nvidia/cudnn/patch.py", "mine")
    result = toy.run(*UNDO, "--json")
    aside = Path(result.report["change"]["set_aside"])
    assert f"moved to {aside}" in result.errors
    cudnn = aside / toy.site.relative_to(toy.prefix) / "nvidia/cudnn"
    assert (cudnn / "patch.py").read_text() == "mine"
    assert (cudnn / "lib/libcudnn.so.8").exists()
    shutil.rmtree(aside)
    assert hashes(toy.prefix) == before


def test_a_file_of_the_users_that_the_installer_overwrites_comes_back(toy):
    with_installer(toy, "rm nvidia/cudnn/new/__init__.py")
    toy.write(toy.site / "nvidia/cudnn/new/__init__.py", "# mine")
    before = hashes(toy.prefix)
    assert (toy.run(*APPLY).status, toy.run(*UNDO).status) == (0, 0)
    assert hashes(toy.prefix) == before


def test_an_installed_file_that_was_edited_at_once_is_moved_aside(toy):
    with_installer(toy, at_the_end="echo mine >> nvidia/cudnn/notes")
    assert (toy.run(*APPLY).status, toy.run(*UNDO).status) == (0, 0)
    assert (toy.site / "nvidia/cudnn/notes").read_text() == "of cuDNN 9"
    (aside,) = toy.prefix.glob("gpuwhy-set-aside-1/**/notes")
    assert aside.read_text() == "of cuDNN 8mine\n"


def test_an_interrupted_undo_leaves_alone_what_it_has_restored(toy):
    with_installer(toy)
    toy.run(*APPLY)
    under_strace(toy, "renameat2", ["-einject=renameat2:signal=KILL:when=5"], *UNDO)
    notes = toy.site / "nvidia/cudnn/notes"
    assert notes.read_text() == "of cuDNN 9"
    toy.write("swap", "mine").replace(notes)
    assert "cut short" in toy.run(*UNDO).errors
    assert (notes.read_text(), list(toy.prefix.glob("*gpuwhy*"))) == ("mine", [])


@pytest.fixture
def other_disk():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        yield Path(directory)


def move_away(path, disk):
    path.symlink_to(shutil.move(path, disk / path.name))


@pytest.mark.parametrize("afterwards", ["", "exit 1", KILL])
@pytest.mark.parametrize("linked", ["../..", ".", "nvidia"])
def test_a_directory_on_another_disk_is_restored(toy, other_disk, linked, afterwards):
    with_installer(toy, afterwards)
    move_away((toy.site / linked).resolve(), other_disk)
    datasets = toy.write("datasets/images", "mine").parent
    (toy.prefix / "data").symlink_to(datasets)
    before = hashes(toy.prefix), hashes(other_disk)
    inode = (toy.site / "nvidia/cudnn/lib/libcudnn.so.9").stat().st_ino
    result = toy.run(*APPLY)
    assert (result.status == 0) == (not afterwards), result.errors
    assert os.listdir(datasets) == ["images"]
    toy.run(*UNDO)
    assert (hashes(toy.prefix), hashes(other_disk)) == before
    assert (toy.site / "nvidia/cudnn/lib/libcudnn.so.9").stat().st_ino == inode


def test_a_link_that_cannot_be_followed_is_refused_beforehand(toy):
    with_installer(toy)
    (toy.prefix / "share").symlink_to(toy.root)
    before = hashes(toy.root)
    result = toy.run(*APPLY)
    assert (result.status, f"the link {toy.prefix}/share" in result.errors) == (2, True)
    assert hashes(toy.root) == before


def test_undo_is_refused_where_a_link_leads_elsewhere(toy, other_disk):
    with_installer(toy)
    move_away(toy.site / "nvidia", other_disk)
    toy.run(*APPLY)
    (toy.site / "nvidia").unlink()
    (toy.site / "nvidia").symlink_to(shutil.copytree(other_disk / "nvidia", toy.root / "third"))
    before = hashes(toy.root)
    result = toy.run(*UNDO)
    assert (result.status, "nvidia no longer leads to" in result.errors) == (2, True)
    assert hashes(toy.root) == before


def truncate_later(path):
    path.write_text("")
    os.utime(path, (0, time.time() + 60))


@pytest.mark.parametrize("afterwards", ["", KILL])
@pytest.mark.parametrize("damage", [Path.unlink, truncate_later])
def test_undo_is_refused_where_an_old_file_is_damaged(toy, damage, afterwards):
    with_installer(toy, afterwards)
    toy.run(*APPLY)
    kept = toy.prefix.glob(".gpuwhy/1/kept/*")
    damage(next(path for path in kept if path.read_bytes() == b"of cuDNN 9"))
    before = hashes(toy.prefix)
    result = toy.run(*UNDO)
    assert (result.status, "nvidia/cudnn/notes" in result.errors) == (2, True)
    assert hashes(toy.prefix) == before


def test_a_disk_that_the_installer_has_filled_is_rolled_back(toy):
    if not toy.namespaces:
        pytest.skip("needs user namespaces")
    with_installer(toy, at_the_end="cat /dev/zero > nvidia/cudnn/lib/libhuge.so; exit 1")
    line = (
        "PATH=$PATH:/usr/bin:/bin; mv env whole; mkdir env; mount -t tmpfs -o size=8m none env; "
        f"cp -a whole/. env; {BUILD}/gpuwhy {' '.join(APPLY)}; "
        "diff -r --no-dereference -x 'gpuwhy-set-aside-*' whole env"
    )
    result = toy.run("-c", line, program="/bin/sh")
    assert (result.status, result.text, "is as it was" in result.errors) == (0, "", True)


@pytest.mark.parametrize("lay_out", [with_installer, with_clash])
@pytest.mark.parametrize(("site_mode", "mode"), [(0o755, 0o644), (0o700, 0o600)])
def test_new_files_are_as_readable_as_site_packages(toy, lay_out, site_mode, mode):
    script = lay_out(toy) or ""
    toy.site.chmod(site_mode)
    line = f"umask 077; {BUILD}/gpuwhy {' '.join(APPLY)} {script}"
    assert toy.run("-c", line, program="/bin/sh").status == 0
    new = list(toy.site.glob("*gpuwhy*.p*" if script else "nvidia/cudnn/notes"))
    assert {path.stat().st_mode & 0o777 for path in new} == {mode}
    assert (toy.prefix / ".gpuwhy/1/kept").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("snapshot -o train.py", 2),
        ("snapshot -o link.json", 2),
        ("snapshot -o tool", 2),
        ("snapshot job -o ./job", 2),
        ("snapshot --on ssh:node -o train.py", 2),
        ("trace -o train.py -- python -V", 125),
        ("trace -o data.json -- python train.py --data=./data.json", 125),
        ("trace -o job -- python job", 125),
    ],
)
def test_output_never_overwrites_a_script_or_an_input(toy, arguments, status):
    for name in ("train.py", "job", "data.json"):
        toy.write(name, "open('ran', 'w')")
    toy.write("tool", "#!/bin/sh", 0o755)
    (toy.root / "link.json").symlink_to("train.py")
    before = hashes(toy.root)
    result = toy.run(*arguments.split())
    assert (result.status, "-o would overwrite" in result.errors) == (status, True)
    assert hashes(toy.root) == before


@pytest.mark.parametrize("name", ["old.json", "report"])
def test_output_replaces_an_earlier_report(toy, name):
    path = toy.write(name, "earlier")
    assert toy.run("snapshot", "-o", name).status == 0
    assert path.read_text().startswith("{")
