#!/usr/bin/env python3
"""Rewrites what data/frameworks.toml takes from PyPI's metadata: the last JAX for each Python."""

import argparse
import html
import re
import urllib.request
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "data/frameworks.toml"
OLDEST_PYTHON = 7


def lowest_pythons(page: str) -> dict[tuple[int, ...], int]:
    """For each release on the index page, the minor of the oldest Python 3 that it takes."""
    releases = {}
    for attributes, version in re.findall(r"<a ([^>]*)>\s*jax-([\d.]+)(?:\.tar|-py)", page):
        bound = re.search(r">=\s*3\.(\d+)", html.unescape(attributes))
        if bound and "data-yanked" not in attributes:
            releases[tuple(map(int, version.split(".")))] = int(bound[1])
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
    with urllib.request.urlopen(f"{parser.parse_args().index}/jax/") as response:
        releases = lowest_pythons(response.read().decode())
    if not releases:
        raise SystemExit("the index states no Python versions for jax")
    section = re.compile(r"(?<=\[last_jax_for_python\]\n)(?:.+\n)+")
    TABLE.write_text(section.sub(last_release_by_python(releases), TABLE.read_text()))
    print("The newest JAX is", ".".join(map(str, max(releases))))


if __name__ == "__main__":
    main()
