"""Writes data/catalogue from what data/packages lists. It resumes where it stopped."""

import argparse
import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from conda import CondaCatalogue
from layouts import Layout, digest, generalised, read_layout
from makers import Makers
from pypi import CPUS, Release, cached, releases_of, requirements_of
from settings import DATA, REGISTRY, Settings, settings_for

RELEASES, LAYOUTS = DATA / "catalogue/releases.tsv", DATA / "catalogue/layouts.tsv"


class Catalogue:
    def __init__(
        self, packages: Settings, others: set[str], index: str, cache: Path, program: Path
    ) -> None:
        """`others` are in the catalogue already, and are not read again."""
        self.packages, self.others, self.cache, self.program = packages, others, cache, program
        self.releases = {
            name: releases_of(index, name, package.get("from", "0"), cache)
            for name, package in self.packages.items()
        }
        self.layouts: dict[str, Layout] = {}

    def all_releases(self) -> list[Release]:
        return [release for releases in self.releases.values() for release in releases]

    def read_requirements(self, release: Release) -> None:
        """Keeps those on packages of the catalogue, in one spelling."""
        for cpu, address in release.wheel.items():
            release.requires[cpu] = []
            for text in cached(
                self.cache / "requires" / Path(address).name, partial(requirements_of, address)
            ):
                try:
                    requirement = Requirement(text)
                except InvalidRequirement:
                    continue
                requirement.name = canonicalize_name(requirement.name)
                if self.releases.get(requirement.name) or requirement.name in self.others:
                    release.requires[cpu].append(str(requirement))

    def add_layout(self, layout: Layout) -> str:
        self.layouts[digest(layout)] = layout
        return digest(layout)

    def groups(self) -> list[list[tuple[Release, str]]]:
        """The wheels that share a layout. That of the last is read."""
        found: dict[tuple[Any, ...], list[tuple[Release, str]]] = {}
        for cpu in reversed(CPUS):
            for release in self.all_releases():
                package = self.packages[release.name]
                if cpu in release.wheel and "layout" in package:
                    needs = {
                        Requirement(each).name
                        for each in release.requires[cpu]
                        if "extra" not in each
                    }
                    key = (
                        release.name,
                        Version(release.version).release[: package["layout"]],
                        package.get("by_cpu") and cpu,
                        *sorted(needs),
                    )
                    found.setdefault(key, []).append((release, cpu))
        return list(found.values())

    def read_group(self, group: list[tuple[Release, str]]) -> None:
        release, cpu = group[-1]
        package, address = self.packages[release.name], release.wheel[cpu]
        questions = digest([package.get(key) for key in ("keep", "literals", "mentions")])
        layout = cached(
            self.cache / "layouts" / f"{Path(address).name}.{questions}",
            partial(read_layout, address, package, self.program, self.cache),
        )
        name = self.add_layout(generalised(layout, release.name, release.version))
        print(f"{Path(address).name}: {len(layout)} files", flush=True)
        for member, its_cpu in group:
            member.layout[its_cpu] = name

    def add_makers(self) -> None:
        makers = Makers(self.releases, self.layouts, self.add_layout)
        torches = list(makers.torch(REGISTRY["torch"]["catalogue"]["own_index"]))
        for release in [*torches, *makers.companions(torches), *makers.jaxlib()]:
            self.releases[release.name].append(release)

    def rows(self) -> Iterator[list[str]]:
        for release in self.all_releases():
            flags = ["yanked"] * release.yanked + ["sdist"] * bool(release.source)
            wheels: dict[tuple[str, ...], list[str]] = {}
            for cpu, tags in release.tags.items():
                wheels.setdefault(
                    (" ".join(tags), release.layout.get(cpu, ""), *release.requires[cpu]), []
                ).append(cpu)
            for rest, cpus in wheels.items():
                yield [
                    release.name,
                    release.version,
                    release.date,
                    release.python,
                    " ".join(flags + cpus),
                    release.index,
                    *rest,
                ]


def old_rows() -> list[list[str]]:
    return [line.split("\t") for line in RELEASES.read_text().splitlines()[1:]]


def write(day: str, rows: Iterable[list[str]], layouts: dict[str, Layout]) -> None:
    """Each name's rows stand together, oldest first. conda's keep the order of their preference."""

    def place(row: list[str]) -> tuple[bool, str, Version]:
        is_conda = row[0].startswith("conda:")
        return is_conda, row[0], Version("0" if is_conda else row[1])

    lines = [day, *map("\t".join, sorted(rows, key=place))]
    RELEASES.write_text("\n".join(lines) + "\n")
    texts = dict(line.split("\t") for line in LAYOUTS.read_text().splitlines())
    for name, layout in layouts.items():
        texts[name] = json.dumps(layout, sort_keys=True, separators=(",", ":"))
    used = texts.keys() & {field for line in lines for field in line.split("\t")}
    LAYOUTS.write_text("".join(f"{name}\t{texts[name]}\n" for name in sorted(used)))


def chosen(part: str, names: list[str]) -> Settings:
    return {name: each for name, each in settings_for(part).items() if not names or name in names}


def day_line() -> str:
    return RELEASES.read_text().partition("\n")[0]


def update_pypi(arguments: argparse.Namespace) -> None:
    """The catalogue's day is that of the last time that all of PyPI's part was read."""
    packages, some = chosen("pypi", arguments.names), bool(arguments.names)
    # Column 5 names another index than PyPI. Those rows are made from many packages at once.
    kept = [
        row
        for row in old_rows()
        if row[0].startswith("conda:") or (some and (row[0] not in packages or row[5]))
    ]
    others = {row[0] for row in kept}
    catalogue = Catalogue(packages, others, arguments.index, arguments.cache, arguments.program)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(catalogue.read_requirements, catalogue.all_releases()))
    with ThreadPoolExecutor(arguments.jobs) as threads:
        list(threads.map(catalogue.read_group, catalogue.groups()))
    if not some:
        catalogue.add_makers()
    day = day_line() if some else f"# {time.strftime('%F')}"
    write(day, [*catalogue.rows(), *kept], catalogue.layouts)


def update_conda(arguments: argparse.Namespace) -> None:
    packages = chosen("conda", arguments.names)
    kept = [
        row
        for row in old_rows()
        if not row[0].startswith("conda:")
        or (arguments.names and row[0].removeprefix("conda:") not in packages)
    ]
    others = {row[0].removeprefix("conda:") for row in kept if row[0].startswith("conda:")}
    catalogue = CondaCatalogue(packages, arguments.channel, arguments.cache)
    with ThreadPoolExecutor(arguments.jobs) as threads:
        list(threads.map(partial(catalogue.read_group, arguments.program), catalogue.groups()))
    write(day_line(), [*catalogue.rows(others), *kept], catalogue.layouts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="gpuwhy-summarise")
    parser.add_argument("names", nargs="*", help="read only these projects or conda packages")
    parser.add_argument("--index", default="https://pypi.org/simple")
    parser.add_argument("--channel", default="https://conda.anaconda.org/conda-forge")
    parser.add_argument("--only", choices=["pypi", "conda"], help="keep the other part as it is")
    parser.add_argument("--cache", type=Path, default=Path("/var/tmp/gpuwhy-catalogue"))
    parser.add_argument("--jobs", type=int, default=1, help="packages to read at once")
    arguments = parser.parse_intermixed_args()
    if unlisted := set(arguments.names) - {*settings_for("pypi"), *settings_for("conda")}:
        parser.error(f"no catalogue entry in data/ names {', '.join(sorted(unlisted))}")
    for part, update in (("pypi", update_pypi), ("conda", update_conda)):
        if arguments.only in (None, part) and chosen(part, arguments.names):
            update(arguments)


if __name__ == "__main__":
    main()
