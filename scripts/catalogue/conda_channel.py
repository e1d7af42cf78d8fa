"""What a conda channel's index says of its builds, and the order in which a solver tries them."""

import json
import re
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cmp_to_key
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pypi import fetch

# The Pythons that gpuwhy plans for: CPython from 3.7, with its lock.
OTHER_PYTHON = re.compile(r"python_abi .*(_pypy|_graalpy|\dt$)|python_abi (2\.|3\.[0-6]\b)|pypy")


@dataclass(frozen=True)
class Build:
    name: str
    version: str
    build: str
    number: int
    time: float
    features: int  # Each tracked feature puts a build behind all that have fewer.
    depends: tuple[str, ...]
    constrains: tuple[str, ...]
    address: str


def build_of(record: dict[str, Any], address: str) -> Build:
    return Build(
        record["name"],
        record["version"],
        record["build"],
        record["build_number"],
        record.get("timestamp", 0) / 1000,
        len((record.get("track_features") or "").split()),
        tuple(record.get("depends", [])),
        tuple(record.get("constrains", [])),
        address,
    )


def name_in(spec: str) -> str:
    return re.split(r"[ <>=!~]", spec)[0]


@cache
def parts_of(version: str) -> list[tuple[int, int | str]]:
    """Letters stand before any number, so that 2.0a0 is before 2.0."""
    found = re.findall(r"\d+|[a-z]+", version.lower())
    return [(1, int(part)) if part.isdigit() else (0, part) for part in found]


def compare_versions(left: str, right: str) -> int:
    pairs = zip_longest(parts_of(left), parts_of(right), fillvalue=(1, 0))
    return next((1 if one > other else -1 for one, other in pairs if one != other), 0)


def holds(condition: str, version: str) -> bool:
    bound = condition.lstrip("<>=!~")
    relation, wanted = condition.removesuffix(bound), parts_of(bound)
    if relation in ("=", "~=") or (bound.endswith("*") and relation in ("", "==", "!=")):
        wanted = wanted[:-1] if relation == "~=" else wanted
        padded = parts_of(version) + [(1, 0)] * len(wanted)
        return (padded[: len(wanted)] == wanted) != (relation == "!=")
    order = compare_versions(version, bound)
    return order != 0 if relation == "!=" else "=><"[order] in (relation or "=")


class Channel:
    def __init__(self, address: str, cache_folder: Path) -> None:
        """The index is fetched again on a later day."""
        self.builds: dict[str, list[Build]] = defaultdict(list)
        self.found: dict[str, list[Build]] = {}
        self.installable: dict[Build, bool] = {}
        for folder in ("linux-64", "noarch"):
            copy = cache_folder / time.strftime("%F") / f"conda-{folder}.json.zst"
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(fetch(f"{address}/{folder}/repodata.json.zst"))
            index = json.loads(subprocess.check_output(["zstd", "-dc", copy]))
            for file, each in (index["packages"] | index["packages.conda"]).items():
                # A build may be there in both formats.
                twin = file.removesuffix(".tar.bz2") + ".conda"
                if twin not in index["packages.conda"]:
                    self.builds[each["name"]].append(build_of(each, f"{address}/{folder}/{file}"))

    def matching(self, spec: str) -> list[Build]:
        if spec not in self.found:
            versions, build, *_ = [*spec.removeprefix(name_in(spec)).split(), "*", "*"]
            self.found[spec] = [
                each
                for each in self.builds.get(name_in(spec), [])
                if fnmatchcase(each.build, build)
                and any(
                    all(holds(condition, each.version) for condition in choice.split(","))
                    for choice in versions.split("|")
                )
            ]
        return self.found[spec]

    def can_install(self, build: Build) -> bool:
        """Whether the channel has something for each dependency, all the way down."""
        if build not in self.installable:
            self.installable[build] = True  # For the sake of cycles.
            self.installable[build] = all(
                spec.startswith("__") or any(map(self.can_install, self.matching(spec)))
                for spec in build.depends
            )
        return self.installable[build]

    def newest_for(self, build: Build, name: str) -> str:
        allowed = [set(self.matching(spec)) for spec in build.depends if name_in(spec) == name]
        versions = {each.version for each in set.intersection(*allowed)}
        return max(versions, key=cmp_to_key(compare_versions), default="0")

    def prefer(self, left: Build, right: Build) -> float:
        """As libsolv does. Between variants, the one that allows newer dependencies wins."""
        shared = set(map(name_in, left.depends)) & set(map(name_in, right.depends))
        return (
            right.features - left.features
            or compare_versions(left.version, right.version)
            or left.number - right.number
            or sum(
                compare_versions(self.newest_for(left, name), self.newest_for(right, name))
                for name in shared
            )
            or left.time - right.time
        )

    def builds_of(self, name: str, oldest: str) -> list[Build]:
        """Final releases that can be installed, the solver's favourite last."""
        builds = [
            each
            for each in self.builds.get(name, [])
            if re.fullmatch(r"[\d.]+", each.version)
            and compare_versions(each.version, oldest) >= 0
            and not any(map(OTHER_PYTHON.match, each.depends))
            and self.can_install(each)
        ]
        return sorted(builds, key=cmp_to_key(self.prefer))  # type: ignore[arg-type]
