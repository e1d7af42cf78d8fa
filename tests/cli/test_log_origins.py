"""What `explain` takes from the shape of a traceback, as the real Python prints it."""

import subprocess
import sys

import pytest

from cli.test_logs import explain

ENVIRONMENT = "conda/envs/paint/lib/python3.11/site-packages"
USER_SITE = "home/.local/lib/python3.11/site-packages"
OTHER_PYTHON = "ros/lib/python3.8/site-packages"
REFUSES = "raise ImportError('cannot import name brush')\n"


def explained(root, files):
    """Runs train.py, with each other file's site-packages on the path."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    sites = [str((root / name).parent.parent) for name in files if name != "train.py"]
    process = subprocess.run(
        [sys.executable, root / "train.py"],
        env={"PYTHONPATH": ":".join(sites)},
        capture_output=True,
        check=False,
    )
    return explain(process.stderr, "--json")


def import_across(root, outer, inner):
    files = {
        "train.py": "import painter\n",
        f"{outer}/painter/__init__.py": "import easel\n",
        f"{inner}/easel/__init__.py": REFUSES,
    }
    return explained(root, files).report["findings"]


def test_a_package_of_another_python_hides_the_environments(tmp_path):
    first = import_across(tmp_path, ENVIRONMENT, OTHER_PYTHON)[0]
    assert first["code"] == "package-shadowed"
    assert "3.8 and for 3.11" in first["message"]
    assert "unset PYTHONPATH" in first["fixes"][0]["summary"]


def test_the_home_directory_is_offered_as_a_cause(tmp_path):
    findings = import_across(tmp_path, ENVIRONMENT, USER_SITE)
    assert [each["code"] for each in findings] == ["package-skew", "package-shadowed"]
    assert "PYTHONNOUSERSITE=1" in findings[1]["fixes"][0]["summary"]


@pytest.mark.parametrize("site", [ENVIRONMENT, USER_SITE])
def test_one_installation_hides_nothing(site, tmp_path):
    assert [each["code"] for each in import_across(tmp_path, site, site)] == ["package-skew"]


def test_the_package_that_is_imported_is_blamed_for_its_call(tmp_path):
    files = {
        "train.py": "import spacy\n",
        f"{ENVIRONMENT}/spacy/__init__.py": "import attr\nattr.define(3)\n",
        f"{ENVIRONMENT}/attr/__init__.py": "def define(kind):\n    return kind.fields\n",
    }
    first = explained(tmp_path, files).first
    assert first["message"].startswith("spacy fails while it is imported")
    assert "--upgrade spacy" in first["fixes"][0]["summary"]


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("world_size = 4\nassert world_size == 8  # for eight GPUs\n", "too-few-gpus"),
        ("import sys\nassert sys.version_info < (3, 7)\n", "package-skew"),
        ("import json\nassert json.__version__ == 1\n", "package-skew"),
        ("import os\nweights = '/absent'\nassert os.path.isfile(weights)\n", "program-error"),
        ("samples = []\nassert len(samples) > 0\n", "program-error"),
        ("gpu_names = []\nassert len(gpu_names) > 0\n", None),
        ("extension = None\nassert extension is not None\n", None),
    ],
)
def test_an_assertion_without_a_message_is_read_by_its_condition(program, code, tmp_path):
    report = explained(tmp_path, {"train.py": program}).report
    assert (None if report["verdict"] == "unknown" else report["findings"][0]["code"]) == code


@pytest.mark.parametrize("width", [60, 72, 80, 100, 120, 132])
def test_a_call_as_wide_as_a_terminal_keeps_its_statement(width):
    call = '  File "/{}/train.py", line 2, in <module>'
    call = call.format("a" * (width - len(call.format(""))))
    log = f"{call}\n    assert world_size == 8\nAssertionError\n"
    assert explain(log, "--json").first["code"] == "too-few-gpus"


def test_an_interruption_is_named_and_no_all_clear(tmp_path):
    report = explained(tmp_path, {"train.py": "raise KeyboardInterrupt\n"}).report
    assert report["verdict"] == "unknown"
    assert "Ctrl-C" in report["unknowns"][-1]["why"]
