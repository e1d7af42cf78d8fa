"""Writes data/catalogue from the packages in its packages.toml. It resumes where it stopped."""

import argparse
import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import tomllib
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from conda import CondaCatalogue
from layouts import Layout, digest, generalised, read_layout
from makers import Makers
from pypi import CPUS, Release, cached, releases_of, requirements_of

FOLDER = Path(__file__).resolve().parents[2] / "data/catalogue"
SETTINGS = tomllib.loads((FOLDER / "packages.toml").read_text())


class Catalogue:
    def __init__(self, index: str, cache: Path, program: Path) -> None:
        self.cache, self.program = cache, program
        self.packages = {
            name + suffix: package
            for package in SETTINGS["package"]
            for name in package["names"]
            for suffix in package.get("suffixes", [""])
        }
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
                if self.releases.get(requirement.name):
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
        torches = list(makers.torch(SETTINGS["torch_build"]))
        for release in [*torches, *makers.companions(torches), *makers.jaxlib()]:
            self.releases[release.name].append(release)

    def rows(self) -> Iterator[list[str]]:
        for release in sorted(
            self.all_releases(), key=lambda each: (each.name, Version(each.version))
        ):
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


def write_part(is_conda: bool, rows: Iterable[list[str]], layouts: dict[str, Layout]) -> None:
    """Keeps the other part. The catalogue's day is that of PyPI's."""
    releases, layout_table = FOLDER / "releases.tsv", FOLDER / "layouts.tsv"
    day, *old = releases.read_text().splitlines()
    kept = [line for line in old if line.startswith("conda:") != is_conda]
    new = list(map("\t".join, rows))
    lines = [day, *kept, *new] if is_conda else [f"# {time.strftime('%F')}", *new, *kept]
    releases.write_text("\n".join(lines) + "\n")
    texts = dict(line.split("\t") for line in layout_table.read_text().splitlines())
    for name, layout in layouts.items():
        texts[name] = json.dumps(layout, sort_keys=True, separators=(",", ":"))
    used = texts.keys() & {field for line in lines for field in line.split("\t")}
    layout_table.write_text("".join(f"{name}\t{texts[name]}\n" for name in sorted(used)))


def update_pypi(arguments: argparse.Namespace) -> None:
    catalogue = Catalogue(arguments.index, arguments.cache, arguments.program)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(catalogue.read_requirements, catalogue.all_releases()))
    with ThreadPoolExecutor(arguments.jobs) as threads:
        list(threads.map(catalogue.read_group, catalogue.groups()))
    catalogue.add_makers()
    write_part(False, catalogue.rows(), catalogue.layouts)


def update_conda(arguments: argparse.Namespace) -> None:
    catalogue = CondaCatalogue(SETTINGS["conda"], arguments.channel, arguments.cache)
    with ThreadPoolExecutor(arguments.jobs) as threads:
        list(threads.map(partial(catalogue.read_group, arguments.program), catalogue.groups()))
    write_part(True, catalogue.rows(), catalogue.layouts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="gpuwhy-summarise")
    parser.add_argument("--index", default="https://pypi.org/simple")
    parser.add_argument("--channel", default="https://conda.anaconda.org/conda-forge")
    parser.add_argument("--only", choices=["pypi", "conda"], help="keep the other part as it is")
    parser.add_argument("--cache", type=Path, default=Path("/var/tmp/gpuwhy-catalogue"))
    parser.add_argument("--jobs", type=int, default=1, help="packages to read at once")
    arguments = parser.parse_args()
    if arguments.only != "conda":
        update_pypi(arguments)
    if arguments.only != "pypi":
        update_conda(arguments)


if __name__ == "__main__":
    main()
