"""A layout sums up the files of one wheel that a start-up looks at."""

import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

Layout = dict[str, dict[str, Any]]
NVIDIA_LIBRARY = re.compile(r"lib(cu(?!rl)|nv(?!fuser|pl)|nccl)")
# The kernels of these decide whether a GPU is supported. Elsewhere it counts that there are any.
JUDGED_KERNELS = re.compile(r"libtorch_cuda|providers_cuda|libbitsandbytes")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def members(download: Path, is_wheel: bool) -> Iterator[tuple[str, IO[bytes]]]:
    if is_wheel:
        with zipfile.ZipFile(download) as wheel:
            for name in wheel.namelist():
                yield re.sub(r"^[^/]+\.data/\w+lib/", "", name), wheel.open(name)
        return
    with tarfile.open(download) as archive:
        for member in archive:
            if content := archive.extractfile(member):
                yield member.name.partition("/")[2], content


def summarise(
    program: Path, content: IO[bytes], name: str, package: dict[str, Any], folder: str
) -> dict[str, Any]:
    """The program needs a file, which is in `folder` only while it runs."""
    file = Path(folder, Path(name).name)
    with file.open("wb") as copy:
        shutil.copyfileobj(content, copy, 1 << 20)
    questions = [
        word
        for kind in ("literals", "mentions")
        for pattern, texts in package.get(kind, {}).items()
        if re.search(f"{pattern}$", name)
        for text in texts
        for word in (kind, text)
    ]
    summary: dict[str, Any] = json.loads(subprocess.check_output([program, file, *questions]))
    file.unlink()
    return summary


def read_layout(address: str, package: dict[str, Any], program: Path, scratch: Path) -> Layout:
    """Holds one wheel and one of its files on disk at a time."""
    layout = {}
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        download = Path(folder, "download")
        with urllib.request.urlopen(address, timeout=300) as response, download.open("wb") as copy:
            shutil.copyfileobj(response, copy, 1 << 20)
        for member, content in members(download, address.endswith(".whl")):
            name = re.sub(r"\.(cpython-[\w-]+|abi3)\.so$", ".so", member)
            if re.fullmatch(package["keep"], name):
                layout[name] = summarise(program, content, name, package, folder)
    return layout


def generalised(layout: Layout, name: str, version: str) -> Layout:
    """Drops what belongs to the system or to one release, so that other releases can share it."""
    own = {Path(path).name for path in layout}
    for path, file in layout.items():
        if "needed" in file:
            file["needed"] = [
                each for each in file["needed"] if each in own or NVIDIA_LIBRARY.match(each)
            ]
        if name.startswith("nvidia-"):
            file.pop("version", None)
            file.pop("code", None)
        elif "code" in file and not JUDGED_KERNELS.search(path):
            file["code"] = {"sm_50": 1}
        for words in file.get("literals", {}).values() if name == "torch" else []:
            words[:] = [
                re.sub(f"^{re.escape(version)}(?=[+]|$)", "{version}", word) for word in words
            ]
    return layout
