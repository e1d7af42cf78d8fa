"""Mistakes in a launch script, as the real shells and the real Python report them."""

import shutil
import subprocess
import sys

import pytest

from cli.test_logs import explain

PICKLES = "import pickle\ndef main():\n    pickle.dumps(lambda: 0)\nmain()\n"
MISTAKES = {
    "line endings of Windows, in bash": ("bash", "GPUS=2\r\n\r\ntrue\r\n", "sed -i"),
    "line endings of Windows, in dash": ("dash", "GPUS=2\r\n\r\ntrue\r\n", "sed -i"),
    "an array in dash": ("dash", "FLAGS=(--lr 1)\n", "`bash SCRIPT`"),
    "source in dash": ("dash", "source ./activate\n", "`bash SCRIPT`"),
    "a space after a backslash": ("bash", "true \\ \n  --master_port=29501\n", "backslash"),
    "a comment between flags": ("dash", "true \\\n# --lr 1 \\\n  --epochs 2\n", "backslash"),
    "a shell script in Python": (sys.executable, "GPUS=$1\n", "in place of python"),
}


def first_finding(program, path, text):
    path.write_bytes(text.encode())
    printed = subprocess.run([program, path], capture_output=True, check=False).stderr
    return explain(printed.decode(), "--json").first


@pytest.mark.parametrize("name", MISTAKES)
def test_the_fix_names_the_mistake(name, tmp_path):
    program, text, words = MISTAKES[name]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    first = first_finding(program, tmp_path / "train.sh", text)
    assert first["code"] == "program-error"
    assert words in first["fixes"][0]["summary"]


def test_a_function_that_no_worker_can_get_is_named(tmp_path):
    first = first_finding(sys.executable, tmp_path / "train.py", PICKLES)
    assert "at the top of a module" in first["fixes"][0]["summary"]
