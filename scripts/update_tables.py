#!/usr/bin/env python3
"""Rewrites what data/packages takes from PyPI's metadata, the last release for each Python, and
names the frameworks that have a release newer than the one that the tables were checked against."""

import argparse
import html
import re
import urllib.request
from pathlib import Path

import tomllib

PACKAGES = Path(__file__).resolve().parent.parent / "data/packages"
OLDEST_PYTHON = 7


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def lowest_pythons(index: str, project: str) -> dict[tuple[int, ...], int]:
    """For each final release, the minor of the oldest Python 3 that it takes."""
    with urllib.request.urlopen(f"{index}/{project}/") as response:
        page = response.read().decode()
    releases = {}
    for attributes, version in re.findall(r"<a ([^>]*)>\s*\w+-([\d.]+)(?:\.tar|-)", page):
        bound = re.search(r">=\s*3\.(\d+)", html.unescape(attributes))
        if bound and "data-yanked" not in attributes:
            releases[numbers(version)] = int(bound[1])
    if not releases:
        raise SystemExit(f"the index states no Python versions for {project}")
    return releases


def last_release_by_python(releases: dict[tuple[int, ...], int]) -> str:
    lines = []
    for minor in range(OLDEST_PYTHON, releases[max(releases)]):
        last = max(release for release, lowest in releases.items() if lowest <= minor)
        lines.append(f'"3.{minor}" = "{".".join(map(str, last))}"\n')
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", default="https://pypi.org/simple")
    index = parser.parse_args().index
    section = re.compile(r"(?<=\[pypi.last_for_python\]\n)(?:.+\n)+")
    for path in sorted(PACKAGES.glob("*.toml")):
        text = path.read_text()
        entry = tomllib.loads(text)
        if "newest" not in entry:
            continue
        project = entry.get("pypi", {}).get("name", path.stem).format(cuda=12)
        releases = lowest_pythons(index, project)
        path.write_text(section.sub(last_release_by_python(releases), text))
        if max(releases) > numbers(entry["newest"]):
            latest = ".".join(map(str, max(releases)))
            print(f"{path.stem} {latest} is out; the tables stop at {entry['newest']}")


if __name__ == "__main__":
    main()
