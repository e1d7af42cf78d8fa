"""Writes data/dropped_names.tsv from the sources in each release's wheel, none of which is run."""

import argparse
import ast
import io
import re
import tarfile
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import tomllib
from packaging.version import Version

from pypi import Release, RemoteFile, cached, fetch, releases_of

DATA = Path(__file__).resolve().parents[2] / "data"
# Of each module, the names that it offers, and those that it only imports for its own use.
Names = dict[str, tuple[list[str], list[str]]]


def sources_in(address: str, top: str, paths: str = ".*") -> Iterator[tuple[str, bytes]]:
    wanted = re.compile(rf"{top}/({paths})\.pyi?")
    if address.endswith(".whl"):
        with zipfile.ZipFile(io.BufferedReader(RemoteFile(address), 1 << 21)) as wheel:
            for entry in sorted(wheel.infolist(), key=lambda each: each.header_offset):
                if wanted.fullmatch(entry.filename):
                    yield entry.filename, wheel.read(entry)
                elif re.fullmatch(rf"{top}/.*\.(cpython|abi3).*so", entry.filename):
                    yield entry.filename, b""
        return
    with tarfile.open(fileobj=io.BytesIO(fetch(address))) as archive:
        for member in archive:
            path = member.name.partition("/")[2]
            if wanted.fullmatch(path) and (file := archive.extractfile(member)):
                yield path, file.read()


def top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if isinstance(statement, ast.If | ast.Try | ast.With):
            for block in [statement, *getattr(statement, "handlers", [])]:
                yield from top_level(block.body + getattr(block, "orelse", []))


def listed_in(parts: list[ast.AST]) -> Iterator[tuple[str, str]]:
    texts = (each.value for each in parts if isinstance(each, ast.Constant))
    yield from (("lists", each) for each in texts if isinstance(each, str))
    if any(isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load) for each in parts):
        yield "computes", "__all__"


def bindings_in(source: bytes, package: str, is_package: bool) -> Iterator[tuple[str, str]]:
    """Each is a verb and a name: offers, uses, deletes, lists, computes, or stars (a module)."""
    # Indented bodies of functions and classes bind nothing here, and take most of the time.
    source = re.sub(rb"(?m)^((?:class|def) .*:)\n(?:(?: .*)?\n)+(?=[@cd_A-Z#])", rb"\1 0\n", source)
    for statement in top_level(ast.parse(source).body):
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield "offers", statement.name
        elif isinstance(statement, ast.ImportFrom):
            parents = package.split(".")[: len(package.split(".")) + 1 - statement.level]
            origin = ".".join(parents * bool(statement.level) + [statement.module or ""]).strip(".")
            is_own = origin.partition(".")[0] == package.partition(".")[0]
            for each in statement.names:
                kind = "offers" if is_own and (is_package or each.asname == each.name) else "uses"
                yield ("stars", origin) if each.name == "*" else (kind, each.asname or each.name)
        elif isinstance(statement, ast.Import):
            yield from (("uses", each.asname or each.name) for each in statement.names)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.Delete):
            parts = list(ast.walk(statement))
            for name in (each for each in parts if isinstance(each, ast.Name)):
                if not isinstance(name.ctx, ast.Load):
                    yield "offers" if isinstance(name.ctx, ast.Store) else "deletes", name.id
                if name.id == "__all__":
                    yield from listed_in(parts)


def names_of(release: Release, top: str) -> Names:
    bound: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for path, source in sources_in(release.wheel["x86_64"], top):
        module = path.partition(".")[0].replace("/", ".")
        package, _, last = module.rpartition(".")
        module = package if last == "__init__" else module
        kinds = bound[module]
        parent, _, child = module.rpartition(".")
        bound[parent]["uses"].add(child)
        try:
            for kind, name in bindings_in(source, package, last == "__init__"):
                kinds[kind].add(name)
        except SyntaxError:
            kinds["uses"].update(re.findall(r"\w+", source.decode(errors="replace")))

    @cache
    def names_in(module: str, kind: str, depth: int = 0) -> frozenset[str]:
        kinds = bound.get(module, defaultdict(set))
        names = (kinds[kind] | kinds["lists"]) - kinds["deletes"]
        for origin in kinds["stars"] if depth < 6 else ():
            starred = bound.get(origin, defaultdict(set))
            names |= starred["lists"]
            if starred["computes"] or not starred["lists"]:
                names |= {each for each in names_in(origin, kind, depth + 1) if each[:1] != "_"}
        return frozenset(names)

    return {
        module: (sorted(names_in(module, "offers")), sorted(names_in(module, "uses")))
        for module in filter(None, list(bound))
    }


def series_of(settings: dict[str, Any], index: str, cache_directory: Path) -> dict[str, Release]:
    """The last release of each, by the numbers that name it."""
    series = {}
    for release in releases_of(index, settings["name"], settings["from"], cache_directory):
        if not release.yanked and "x86_64" in release.wheel:
            numbers = Version(release.version).release[: settings.get("parts", 2)]
            series[".".join(map(str, numbers))] = release
    return series


def bounds_of(places: list[int], starts: list[str]) -> str:
    """Of the last unbroken run of series among those at these places."""
    first = next(at for at in reversed(places) if at - 1 not in places)
    lower = [f">={starts[first]}"] if first > 0 else []
    return ",".join(lower + [f"<{each}" for each in starts[places[-1] + 1 :][:1]])


def rows_for(settings: dict[str, Any], index: str, cache_directory: Path) -> Iterator[str]:
    name, top = settings["name"], settings["module"]
    first = settings.get("names_from", settings["from"])
    series = series_of(settings | {"from": first}, index, cache_directory)
    lists: list[Names] = []
    for last in series.values():
        print(name, last.version, flush=True)
        path = cache_directory / "names" / f"{name}-{last.version}.json"
        lists.append(cached(path, partial(names_of, last, top)))
    # For each module, and each name in one, the series that have it.
    having: dict[tuple[str, str], list[int]] = defaultdict(list)
    offered: set[tuple[str, str]] = set()
    for place, names in enumerate(lists):
        for module, (offers, uses) in names.items():
            if re.fullmatch(settings["modules"], module.partition(".")[2]):
                offered.update((module, each) for each in ["", *offers])
                for each in {"", *offers, *uses}:
                    having[module, each].append(place)
    skipped = re.compile(settings.get("skipped", r"_.*"))
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for module, each in sorted(offered):
        places = having[module, each]
        parent = having.get((module if each else module.rpartition(".")[0], ""), [-1])
        # What went with its module needs no row of its own.
        if places[-1] not in (len(lists) - 1, parent[-1]) and not skipped.fullmatch(each):
            owner, _, child = (f"{module}.{each}" if each else module).rpartition(".")
            is_still_a_name = len(lists) - 1 in having.get((owner, child), [])
            rows[owner, bounds_of(places, list(series))].append(child + "/" * is_still_a_name)
    for (module, bounds), children in sorted(rows.items()):
        yield f"{module}\t{bounds}\t{' '.join(sorted(set(children)))}\n"


def write_table(file: str, rows_of: Callable[[dict[str, Any], str, Path], Iterator[str]]) -> None:
    parser = argparse.ArgumentParser(description=f"Writes data/{file}.")
    parser.add_argument("--index", default="https://pypi.org/simple")
    parser.add_argument("--cache", type=Path, default=Path("/var/tmp/gpuwhy-catalogue"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    packages = tomllib.loads((DATA / "api_changes.toml").read_text())["scanned"]
    rows = [row for each in packages for row in rows_of(each, options.index, options.cache)]
    (DATA / file).write_text("".join(rows))


if __name__ == "__main__":
    write_table("dropped_names.tsv", rows_for)
