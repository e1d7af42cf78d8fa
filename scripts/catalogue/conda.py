"""conda-forge's part of the catalogue: a row for each build, and layouts under the prefix."""

import posixpath
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
import urllib.request
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from conda_channel import Build, Channel, name_in
from layouts import JUDGED_KERNELS, NVIDIA_LIBRARY, Layout, digest, summarise
from pypi import cached
from settings import Settings

MOST_BUILDS = 512  # Of one package; src/packages/catalogue.hpp has the same number.
OF_THE_TARGET = ("python", "python_abi", "__cuda")
SITE = "lib/python3/site-packages"


@contextmanager
def unpacked(download: Path, is_bzip: bool) -> Iterator[tarfile.TarFile]:
    if is_bzip:
        with tarfile.open(download, "r|bz2", bufsize=1 << 20) as archive:
            yield archive
        return
    with zipfile.ZipFile(download) as outer:
        name = next(each for each in outer.namelist() if each.startswith("pkg-"))
        inner = outer.extract(name, download.parent)
    download.unlink()
    with (
        subprocess.Popen(["zstd", "-dc", inner], stdout=subprocess.PIPE) as zstd,
        tarfile.open(fileobj=zstd.stdout, mode="r|", bufsize=1 << 16) as archive,
    ):
        yield archive


def for_any_python(path: str) -> str:
    path = re.sub(r"^(lib/python3[.\d]+/)?site-packages", SITE, path)
    return re.sub(r"\.(cpython-[\w-]+|abi3)\.so$", ".so", path)


def read_layout(address: str, package: dict[str, Any], program: Path, scratch: Path) -> Layout:
    """Holds one package and one of its files on disk at a time."""
    layout: Layout = {}
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        download = Path(folder, "download")
        with urllib.request.urlopen(address, timeout=300) as response, download.open("wb") as copy:
            shutil.copyfileobj(response, copy, 1 << 20)
        with unpacked(download, address.endswith(".bz2")) as archive:
            for member in archive:
                name = for_any_python(member.name)
                if not re.fullmatch(package["keep"], name.removeprefix(SITE + "/")):
                    continue
                if member.issym() or member.islnk():
                    start = posixpath.dirname(member.name) if member.issym() else ""
                    target = posixpath.normpath(posixpath.join(start, member.linkname))
                    layout[name] = {"link": for_any_python(target)}
                elif content := archive.extractfile(member):
                    layout[name] = summarise(program, content, name, package, folder)
    return layout


def generalised(layout: Layout, build: Build, is_shared: bool) -> Layout:
    """Drops what belongs to the system or to one build, so that other builds can share it."""

    def renamed(path: str) -> str:
        return re.sub(r"(\.so\.\d+)[.\d]+$", r"\1", path) if is_shared else path

    def templated(word: str) -> str:
        word = re.sub(rf"^{re.escape(build.version)}(?=\.post|$)", "{version}", word)
        return word.replace(f"}}.post{build.number}", "}.post{number}")

    own = {Path(path).name for path in layout}
    general: Layout = {}
    for path, file in layout.items():
        if "link" in file:
            if renamed(file["link"]) != renamed(path):
                general.setdefault(renamed(path), {"link": renamed(file["link"])})
            continue
        if "needed" in file:
            file["needed"] = [
                each
                for each in file["needed"]
                if each in own or NVIDIA_LIBRARY.match(each) or re.match("lib(torch|c10)", each)
            ]
        if is_shared:
            file.pop("version", None)
        if NVIDIA_LIBRARY.match(Path(path).name):
            file.pop("code", None)
        elif "code" in file and not JUDGED_KERNELS.search(path):
            file["code"] = {"sm_50": 1}
        for words in file.get("literals", {}).values() if "torch" in build.name else []:
            words[:] = map(templated, words)
        general[renamed(path)] = file
    return general


class CondaCatalogue:
    def __init__(self, packages: Settings, address: str, cache: Path) -> None:
        self.packages, self.cache = packages, cache
        channel = Channel(address, cache)
        self.builds = [
            build
            for name, package in sorted(self.packages.items())
            for build in channel.builds_of(name, package.get("from", "0"))[-MOST_BUILDS:]
        ]
        self.layouts: dict[str, Layout] = {}
        self.layout_of: dict[Build, str] = {}

    def groups(self) -> list[list[Build]]:
        """The builds that share a layout. That of the last is read."""
        found: dict[tuple[Any, ...], list[Build]] = {}
        for build in self.builds:
            package = self.packages[build.name]
            if "layout" in package:
                needs = set(map(name_in, build.depends))
                cuda = [re.findall(r"\d+", each)[:1] for each in build.depends if is_cuda(each)]
                key = (
                    build.name,
                    *build.version.split(".")[: package["layout"]],
                    *re.findall(r"^cuda\d+", build.build),
                    *max(cuda, default=[]),
                    *sorted(needs & {"libtorch", "libcudnn", "libcublas-dev", "cuda-nvvm-tools"}),
                )
                found.setdefault(key, []).append(build)
        return list(found.values())

    def read_group(self, program: Path, group: list[Build]) -> None:
        build = group[-1]
        package, file = self.packages[build.name], Path(build.address).name
        questions = digest([package.get(key) for key in ("keep", "literals", "mentions")])
        layout = cached(
            self.cache / "layouts" / f"{file}.{questions}",
            partial(read_layout, build.address, package, program, self.cache),
        )
        layout = generalised(layout, build, package.get("versioned_names", False))
        print(f"{file}: {len(layout)} files", flush=True)
        self.layouts[digest(layout)] = layout
        self.layout_of |= dict.fromkeys(group, digest(layout))

    def rows(self, others: set[str]) -> Iterator[list[str]]:
        """A "?" marks what only constrains. `others` are in the catalogue already."""
        known = {*(each.name for each in self.builds), *others, *OF_THE_TARGET}
        for build in self.builds:
            yield [
                f"conda:{build.name}",
                build.version,
                time.strftime("%F", time.gmtime(build.time)),
                build.build,
                self.layout_of.get(build, ""),
                *(each for each in build.depends if name_in(each) in known),
                *(f"?{each}" for each in build.constrains if name_in(each) in known),
            ]


def is_cuda(spec: str) -> bool:
    return name_in(spec) in ("cuda-version", "cudatoolkit")
