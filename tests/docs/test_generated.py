"""The pages that scripts/update_manual.py writes."""

import re
import shutil
import subprocess
import sys

import pytest

from docs.manual import ROOT, commands, flags_of

MAN_PAGE = ROOT / "share/man/man1/gpuwhy.1"


def test_none_is_stale():
    script = ROOT / "scripts/update_manual.py"
    result = subprocess.run(
        [sys.executable, "-B", script, "--check"], capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("DNN library initialization failed", "library-too-old"),
        ("libcudnn.so.8: cannot open shared object file", "library-missing"),
        ("no kernel image is available for execution", "gpu-arch-unsupported"),
        ("Torch not compiled with CUDA enabled", "cpu-only-build"),
        ("Driver/library version mismatch", "driver-mismatch"),
        ("version `GLIBCXX_3.4.30' not found", "system-runtime-too-old"),
        ("Attempting to register factory for plugin", "harmless-message"),
    ],
)
def test_a_search_for_an_error_finds_its_code(message, code):
    sections = (ROOT / "docs/codes.md").read_text().split("\n## ")
    assert code in [each.split()[0] for each in sections if message in each]


@pytest.mark.skipif(not shutil.which("mandoc"), reason="needs mandoc")
def test_the_man_page_is_well_formed_and_has_every_flag():
    subprocess.run(["mandoc", "-Tlint", "-Werror", MAN_PAGE], check=True)
    shown = subprocess.check_output(["mandoc", "-Tascii", "-Owidth=500", MAN_PAGE], text=True)
    words = set(re.findall(r"[\w-]+", re.sub(".\b", "", shown)))
    for command in commands():
        assert {command, *flags_of(command)} <= words
