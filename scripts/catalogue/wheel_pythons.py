"""Writes data/wheel_pythons.tsv from the names of the x86-64 wheels on an index."""

import argparse
from functools import partial
from itertools import groupby
from pathlib import Path

import tomllib
from packaging.specifiers import SpecifierSet

from pypi import Release, releases_of

DATA = Path(__file__).resolve().parents[2] / "data"
PYTHONS = range(6, 16)


def has_wheel(minor: int, release: Release) -> bool:
    tags = {"py3", f"cp3{minor}", *(f"cp3{each}+" for each in range(minor + 1))}
    # Some old releases have a bound such as ">=3.6.*".
    allowed = SpecifierSet(release.python.replace("*", "0") if "!=" not in release.python else "")
    return bool(tags & set(release.tags.get("x86_64", []))) and f"3.{minor}.99" in allowed


def row_for(name: str, releases: list[Release]) -> str:
    cells = [name]
    for minor in PYTHONS:
        for fits, run in groupby(releases, partial(has_wheel, minor)):
            versions = [each.version for each in run]
            cells += [f"{minor}:{versions[0]}:{versions[-1]}"] * fits
    return "\t".join(cells) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", default="https://pypi.org/simple")
    parser.add_argument("--cache", type=Path, default=Path("/var/tmp/gpuwhy-catalogue"))
    options = parser.parse_args()
    names = tomllib.loads((DATA / "wheel_pythons.toml").read_text())["packages"].split()
    rows = [row_for(each, releases_of(options.index, each, "0", options.cache)) for each in names]
    (DATA / "wheel_pythons.tsv").write_text("".join(rows))


if __name__ == "__main__":
    main()
