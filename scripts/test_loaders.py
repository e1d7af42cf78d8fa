#!/usr/bin/env python3
"""Runs tests/loader on other releases of glibc, from conda-forge and Debian. For x86-64.

Run scripts/test first. Arguments choose the releases by their names here.
"""

import lzma
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GPUWHY_BUILD", ROOT / "build"))
WORKSPACE = Path(os.environ.get("GPUWHY_REAL_DIR", "/var/tmp/gpuwhy-real")) / "glibc"
DEBIAN = "https://deb.debian.org/debian"
RELEASES = ["2.17", "2.28", "bullseye", "2.39", "trixie", "sid"]


def unpack_debian(suite: str, folder: Path) -> None:
    with urllib.request.urlopen(f"{DEBIAN}/dists/{suite}/main/binary-amd64/Packages.xz") as reply:
        index = lzma.decompress(reply.read()).decode()
    folder.mkdir(parents=True)
    for package in ("libc6", "libc-bin", "libc6-dev"):
        name = re.findall(rf"(?m)^Filename: (pool/main/g/glibc/{package}_.*)", index)[-1]
        urllib.request.urlretrieve(f"{DEBIAN}/{name}", folder / "package.deb")
        subprocess.run(["dpkg-deb", "-x", folder / "package.deb", folder], check=True)


def libraries_of(release: str) -> Path:
    """The directory of its libc, with its ldconfig copied in."""
    folder = WORKSPACE / release
    if not folder.exists() and release[0].isdigit():
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "--no-deps", "-p"]
        subprocess.run([*create, str(folder), f"sysroot_linux-64={release}"], check=True)
    elif not folder.exists():
        unpack_debian(release, folder)
    libraries = next(folder.rglob("libc.so.6")).parent.resolve()
    shutil.copy(next(folder.rglob("sbin/ldconfig")), libraries)
    return libraries


def main() -> None:
    sysroot = libraries_of(RELEASES[0]).parent
    failed = []
    for release in sys.argv[1:] or RELEASES:
        print(f"== {release}", flush=True)
        variables = {
            "GPUWHY_BUILD": str(BUILD),
            "GPUWHY_GLIBC": str(libraries_of(release)),
            "GPUWHY_SYSROOT": str(sysroot),
        }
        command = [str(BUILD / "venv/bin/pytest"), "-qs", "--tb=short", "tests/loader"]
        if subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=False).returncode:
            failed.append(release)
    sys.exit(f"The replay differs from glibc {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
