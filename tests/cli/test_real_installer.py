"""The real pip resolves a repair before it is made, and the real imports judge it afterwards."""

import zipfile

import pytest

from cli.repairs import make_importable, with_installer
from trees import hashes

APPLY = ("fix", "--apply", "--yes")


def wheel(toy, name, version, files, requires=()):
    stem = f"{name.replace('-', '_')}-{version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata = {
        "METADATA": "\n".join([*fields, *(f"Requires-Dist: {each}" for each in requires), ""]),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files = files | {f"{stem}.dist-info/{each}": text for each, text in metadata.items()}
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join(f"{each},,\n" for each in [*files, record])
    with zipfile.ZipFile(toy.write(f"wheels/{stem}-py3-none-any.whl", ""), "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)


def pip(toy, *arguments):
    return toy.run("-m", "pip", *arguments, program=toy.python)


def with_trainer(toy, *older):
    """JAX needs cuDNN 8, and a package that no catalogue knows holds cuDNN at 9."""
    toy.jax("0.4.13", "0.4.13+cuda12.cudnn89", cudnn=None)
    make_importable(toy)
    assert toy.run("-m", "ensurepip", program=toy.python).status == 0
    for version in ("8.9.7.29", "9.2.0.82"):
        path = toy.cudnn("made", version)
        wheel(
            toy, "nvidia-cudnn-cu12", version, {f"nvidia/cudnn/lib/{path.name}": path.read_bytes()}
        )
    wheel(toy, "trainer", "2.0", {"trainer.py": ""}, ["nvidia-cudnn-cu12>=9", "jax==0.4.13"])
    for source in older:
        wheel(toy, "trainer", "1.0", {"trainer.py": source}, ["nvidia-cudnn-cu12<9", "jax==0.4.13"])
    toy.variables |= {
        "PIP_NO_INDEX": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_FIND_LINKS": toy.root / "wheels",
    }
    assert pip(toy, "install", "trainer").status == 0
    # A dry run must not put this back.
    next(toy.site.glob("pip/__pycache__/__main__.*")).unlink()


def test_a_package_outside_the_catalogue_moves_where_the_installer_finds_a_release(toy):
    with_trainer(toy, "")
    before = hashes(toy.prefix)
    offline = toy.run("fix", "--json").report
    assert "repair" not in offline
    assert "trainer 2.0 requires nvidia-cudnn-cu12>=9" in str(offline["findings"][0]["evidence"])
    (command,) = toy.run("fix", "--json", "--online").report["repair"]["commands"]
    assert {"nvidia-cudnn-cu12==8.9.7.29", "trainer==1.0"} < set(command)
    assert hashes(toy.prefix) == before
    assert toy.run(*APPLY).status == 0
    assert (toy.site / "trainer-1.0.dist-info").exists()
    assert "trainer" not in pip(toy, "check").text


def test_without_such_a_release_the_installers_reason_is_shown_and_nothing_changes(toy):
    with_trainer(toy)
    before = hashes(toy.prefix)
    result = toy.run(*APPLY)
    assert (result.status, "pip cannot resolve it" in result.errors) == (1, True)
    assert "trainer 2.0 requires" in result.text
    assert hashes(toy.prefix) == before


def test_a_package_outside_the_catalogue_gives_way_to_its_twin(toy):
    assert toy.run("-m", "ensurepip", program=toy.python).status == 0
    for name, needs in [("opencv-python", ["libGL.so.0"]), ("opencv-python-headless", [])]:
        path = toy.extension("made/native", needs=needs)
        files = {"cv2/__init__.py": "from . import native", f"cv2/{path.name}": path.read_bytes()}
        wheel(toy, name, "4.10", files)
    toy.variables |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": toy.root / "wheels"}
    assert pip(toy, "install", "opencv-python").status == 0
    assert toy.check(script="import cv2\n").findings == ["error library-missing"]
    assert toy.run(*APPLY, "train.py").status == 0
    assert toy.run("train.py", program=toy.python).status == 0


def test_a_package_that_no_longer_imports_has_the_change_rolled_back(toy):
    with_trainer(toy, "raise ImportError('too old for this Python')")
    before = hashes(toy.prefix)
    result = toy.run(*APPLY)
    assert result.status == 2
    assert "ImportError: too old for this Python" in result.errors
    assert "`import trainer` worked before the change, and fails after it" in result.errors
    assert hashes(toy.prefix) == before


@pytest.mark.parametrize("source", ["raise ImportError('no ml_dtypes')", "import os; os.abort()"])
def test_a_framework_that_still_does_not_import_is_not_called_repaired(toy, source):
    with_installer(toy)
    toy.write(toy.site / "jax/__init__.py", source)
    before = hashes(toy.prefix)
    result = toy.run(*APPLY)
    assert (result.status, "`import jax` still fails" in result.errors) == (2, True)
    assert hashes(toy.prefix) == before


def test_neither_the_users_code_nor_an_import_that_was_broken_anyway_has_a_say(toy):
    with_installer(toy)
    toy.write(toy.site / "tracker.py", "raise ImportError('always broken')")
    toy.write("own.py", f"open('{toy.root}/ran', 'w')\n")
    toy.write("train.py", f"import own, tracker, jax\nopen('{toy.root}/ran', 'w')\n")
    result = toy.run(*APPLY, "train.py")
    assert (result.status, "`import tracker` fails as it did before" in result.errors) == (0, True)
    assert not (toy.root / "ran").exists()


def test_a_conflict_that_the_dry_run_did_not_show_is_rolled_back(toy):
    with_installer(toy)
    metadata = next(toy.root.glob("index/*.dist-info/METADATA"))
    before = hashes(toy.prefix)
    text = metadata.read_text() + "Requires-Dist: absent\n"
    toy.write(metadata, text)
    result = toy.run(*APPLY)
    assert (result.status, "new conflict" in result.errors) == (2, True)
    assert hashes(toy.prefix) == before
