"""What release 0.1.0 promised to scripts: its commands, flags, codes, statuses and JSON.

Wording may change, and anything may be added. A failure here means that a user's script breaks,
so mend the program, not released.json. freeze.py shows how that file was made.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

from cli.logs import OLD_CUDNN
from contract import python_api
from contract.observer import released, walk_schema
from contract.scenes import play_all
from elf_files import BUILD

ROOT = Path(__file__).resolve().parents[2]
RELEASED = released()


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return play_all(tmp_path_factory.mktemp("scenes"), ROOT / "python")


def missing(table, pairs):
    return [(path, word) for path in table for word in table[path] if (path, word) not in pairs]


def gpuwhy(*arguments, log=""):
    command = [BUILD / "gpuwhy", *arguments]
    return subprocess.run(command, input=log, capture_output=True, text=True, env={}, check=False)


@pytest.mark.parametrize("scene", RELEASED["answers"])
def test_each_command_line_gives_the_released_answer(seen, scene):
    if scene in seen.failures:
        raise seen.failures[scene]
    changed = [
        f"{question}\n  released: {answer}\n  now: {now}\n{seen.errors.get((scene, question), '')}"
        for question, answer in RELEASED["answers"][scene].items()
        if not set(answer) <= set(now := seen.answers[scene].get(question, ()))
    ]
    assert not changed, "\n".join(changed)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_the_scenes_use_every_released_flag(seen, command):
    assert set(RELEASED["flags"][command]) - seen.flags[command] == set()


@pytest.mark.parametrize("command", RELEASED["names"])
def test_the_json_has_each_released_name_type_and_value(seen, command):
    assert missing(RELEASED["names"][command], seen.names[command]) == []


@pytest.mark.parametrize("name", RELEASED["schemas"])
def test_the_schema_has_each_released_name_type_and_value(name):
    schema = json.loads((ROOT / f"docs/schema/{name}.json").read_text())
    assert missing(RELEASED["schemas"][name], set(walk_schema(schema))) == []


def test_the_scenes_bring_out_all_that_the_released_schema_names():
    def definition(path):
        path = re.sub(r"^\.nodes\[\](?=\.)", "", path).replace(".not_found", ".loads")
        return path.replace(".repair", ".findings[].fixes[]")

    def pairs(table):
        return {(definition(path), word) for path in table for word in table[path]}

    emitted = set().union(*map(pairs, RELEASED["names"].values()))
    assert pairs(RELEASED["schemas"]["report"]) - emitted == {
        (".findings[].fixes[].confidence", "=certain"),  # The release calls no fix certain.
        (".nodes", "array"),  # The paths below it show this.
        (".steps[].milliseconds", "number"),  # It gives whole numbers.
    }


@pytest.mark.parametrize("code", RELEASED["codes"])
def test_a_code_is_explained(code):
    result = gpuwhy("explain", code, "--json")
    assert result.returncode == 0, result.stderr
    (entry,) = json.loads(result.stdout)["codes"]
    assert (entry["code"], bool(entry["explanation"])) == (code, True)


def test_every_code_can_be_ignored():
    repeated = [word for code in RELEASED["codes"] for word in ("--ignore", code)]
    assert gpuwhy("explain", "-", log=OLD_CUDNN).returncode == 1
    for flags in repeated, ["--ignore", ",".join(RELEASED["codes"])]:
        result = gpuwhy("explain", "-", "--json", *flags, log=OLD_CUDNN)
        assert result.returncode != 2, result.stderr
        assert json.loads(result.stdout)["findings"] == []


def test_the_python_package_has_the_released_names_and_signatures():
    now = python_api.describe(ROOT / "python")
    assert missing(RELEASED["python"], {(name, part) for name in now for part in now[name]}) == []
    assert RELEASED["python"].keys() <= now.keys()
