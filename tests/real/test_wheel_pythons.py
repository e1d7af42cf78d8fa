"""Asks uv for the wheels that `explain` promises where an old pin is built on a new Python."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from cli.log_stages import failed_build
from cli.test_logs import explain

TABLE = Path(__file__).resolve().parents[2] / "data/wheel_pythons.tsv"
NEW_PYTHON = "3.13"


def resolved(requirement, python, *options):
    """The release that uv finds a wheel of, or None."""
    command = "uv pip compile - -q --no-deps --no-header --no-annotate --only-binary :all:"
    target = ["--python-version", f"{python}.99", "--python-platform", "x86_64-manylinux_2_35"]
    answer = subprocess.run(
        [*command.split(), *target, *options],
        input=requirement,
        capture_output=True,
        text=True,
        check=False,
    )
    return answer.stdout.strip().partition("==")[2] or None


def samples():
    chance = random.Random(1)
    names = [line.partition("\t")[0] for line in TABLE.read_text().splitlines()]
    return [(name, chance.choice(["2021", "2022", "2023"])) for name in chance.sample(names, 40)]


@pytest.mark.parametrize(("name", "year"), samples())
def test_both_ways_out_have_a_wheel(name, year):
    release = resolved(name, "3.8", "--exclude-newer", f"{year}-06-01")
    if release is None or resolved(f"{name}=={release}", NEW_PYTHON):
        pytest.skip("it had no wheel then, or has one for the new Python")
    log = f"Using Python {NEW_PYTHON}.0 environment at: env\n" + failed_build("error: no", name)
    fix = explain(log.replace("-1.0.", f"-{release}."), "--json").first["fixes"][0]["summary"]
    python = re.search(r"NAME python=([\d.]+)", fix)
    assert python, fix
    assert resolved(f"{name}=={release}", python[1]), fix
    if nearest := re.search(r"with one is (\S+)", fix):
        assert resolved(f"{name}=={nearest[1]}", NEW_PYTHON), fix
