"""What an index says of a project's releases. All that is fetched is cached."""

import email
import io
import json
import re
import ssl
import tarfile
import time
import urllib.error
import urllib.request
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

CPUS = ("x86_64", "aarch64")
# Made once, since reading the certificates takes longer than most requests.
TLS = ssl.create_default_context()


@dataclass
class Release:
    name: str
    version: str
    date: str
    python: str
    yanked: bool = False
    source: str = ""  # The address of its sdist.
    index: str = ""  # Set where it is not on PyPI.
    # Each of these is by CPU.
    wheel: dict[str, str] = field(default_factory=dict)
    tags: dict[str, list[str]] = field(default_factory=dict)
    requires: dict[str, list[str]] = field(default_factory=dict)
    layout: dict[str, str] = field(default_factory=dict)


def answer_to(request: urllib.request.Request) -> tuple[bytes, Message]:
    for attempt in range(4):
        try:
            with urllib.request.urlopen(request, timeout=120, context=TLS) as response:
                return bytes(response.read()), response.headers
        except OSError as error:
            if attempt == 3 or getattr(error, "code", 0) in (403, 404):
                raise
            time.sleep(2**attempt)
    raise AssertionError


def fetch(address: str, **headers: str) -> bytes:
    return answer_to(urllib.request.Request(address, headers=headers))[0]


class RemoteFile(io.RawIOBase):
    """Lets zipfile read one member of a large wheel."""

    def __init__(self, address: str) -> None:
        _, headers = answer_to(urllib.request.Request(address, method="HEAD"))
        self.size = int(headers["Content-Length"])
        self.address, self.place = address, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.place = offset + (0, self.place, self.size)[whence]
        return self.place

    def readinto(self, buffer: Any) -> int:
        end = min(self.size, self.place + len(buffer))
        data = (
            fetch(self.address, Range=f"bytes={self.place}-{end - 1}") if end > self.place else b""
        )
        buffer[: len(data)] = data
        self.place += len(data)
        return len(data)


def cached(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(path.name + ".part")
        draft.write_text(json.dumps(make()))
        draft.rename(path)
    return json.loads(path.read_text())


def requirements_of_sdist(address: str) -> list[str]:
    """An old sdist has them only in requires.txt, under a heading for each extra and marker."""
    with tarfile.open(fileobj=io.BytesIO(fetch(address))) as archive:
        names = [name for name in archive.getnames() if name.endswith(".egg-info/requires.txt")]
        member = archive.extractfile(names[0]) if names else None
        lines = member.read().decode().splitlines() if member else []
    requirements, conditions = [], []
    for line in filter(None, lines):
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
            conditions = [f'extra == "{extra}"'] * bool(extra) + [f"({marker})"] * bool(marker)
        else:
            requirements.append(line + "; " * bool(conditions) + " and ".join(conditions))
    return requirements


def requirements_of(address: str) -> list[str]:
    if not address.endswith(".whl"):
        return requirements_of_sdist(address)
    try:
        metadata = fetch(address + ".metadata")
    except urllib.error.HTTPError:
        with zipfile.ZipFile(io.BufferedReader(RemoteFile(address), 1 << 16)) as wheel:
            metadata = wheel.read(
                next(
                    name
                    for name in wheel.namelist()
                    if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)
                )
            )
    return email.message_from_bytes(metadata).get_all("Requires-Dist", [])


def add_file(release: Release, file: dict[str, Any]) -> None:
    if not file["filename"].endswith(".whl"):
        release.source = file["url"]
        return
    python, abi, platform = file["filename"].removesuffix(".whl").split("-")[-3:]
    tag = "py3" if abi == "none" and "py3" in python else python + "+" * (abi == "abi3")
    is_free_threaded = abi.endswith("t")
    for cpu in CPUS:
        fits = platform == "any" or ("manylinux" in platform and platform.endswith(cpu))
        if fits and re.fullmatch(r"py3|cp3\d+\+?", tag):
            if not (is_free_threaded and cpu in release.wheel):
                release.wheel[cpu] = file["url"]
            release.tags[cpu] = sorted({*release.tags.get(cpu, []), tag + "t" * is_free_threaded})


def releases_of(index: str, name: str, oldest: str, cache: Path) -> list[Release]:
    """Final releases, oldest first. The list is fetched again on a later day."""

    def ask() -> Any:
        try:
            return json.loads(
                fetch(f"{index}/{name}/", Accept="application/vnd.pypi.simple.v1+json")
            )["files"]
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return []

    found: dict[Version, Release] = {}
    files = cached(cache / time.strftime("%F") / f"{name}.json", ask)
    for file in sorted(files, key=lambda each: each["upload-time"]):
        named = re.search(r"-(\d[^-]*?)(-|\.tar\.gz$)", file["filename"])
        try:
            version = Version(named[1] if named else "")
        except InvalidVersion:
            continue
        if not version.is_prerelease and version >= Version(oldest):
            python = (file.get("requires-python") or "").replace(" ", "")
            release = found.setdefault(
                version, Release(name, str(version), file["upload-time"][:10], python, yanked=True)
            )
            release.yanked = release.yanked and bool(file.get("yanked"))
            add_file(release, file)
    for release in found.values():
        # JAX is pure Python, and had no wheels before 0.4.16.
        if name == "jax" and not release.wheel:
            release.wheel = dict.fromkeys(CPUS, release.source)
            release.tags = {cpu: ["py3"] for cpu in CPUS}
    return [found[version] for version in sorted(found) if found[version].wheel]
