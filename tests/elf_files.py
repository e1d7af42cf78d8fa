"""Builds small real libraries and programs with the system's linker."""

import os
import platform
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path

BUILD = Path(os.environ["GPUWHY_BUILD"])
SCRATCH = tempfile.TemporaryDirectory(prefix="gpuwhy-objects-")
FOREIGN_MACHINE = 21  # ppc64


def scratch_file(suffix=""):
    descriptor, name = tempfile.mkstemp(suffix, dir=SCRATCH.name)
    os.close(descriptor)
    return Path(name)


@cache
def compiled(source):
    output = scratch_file(".o")
    subprocess.run(
        ["cc", "-fPIC", "-O1", "-xc", "-c", "-", "-o", output], input=source, text=True, check=True
    )
    return output


@cache
def libc():
    if sysroot := os.environ.get("GPUWHY_SYSROOT"):
        return f"{sysroot}/lib64/libc.so.6"
    return subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True).strip()


def search_flags(rpath, runpath):
    if rpath:
        return ["--disable-new-dtags", f"-rpath={rpath}"]
    return ["--enable-new-dtags", f"-rpath={runpath}"] if runpath else []


def library(
    path,
    *,
    soname=None,
    needs=(),
    rpath="",
    runpath="",
    sources=(),
    versions="",
    against=(),
    flags=(),
):
    """`needs` are names; `against` are files to take symbol versions from, needed by SONAME."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    soname = path.name if soname is None else soname
    command = ["ld", "-shared", "-o", path, *search_flags(rpath, runpath), *flags]
    command += [f"-soname={soname}"] if soname else []
    if versions:
        script = scratch_file()
        script.write_text(versions)
        command.append(f"--version-script={script}")
    inputs = [
        *map(compiled, sources or ["int unused;"]),
        *against,
        *map(placeholder, needs),
        libc(),
    ]
    subprocess.run([*command, *inputs], check=True)
    return path


@cache
def placeholder(soname, source="int unused;", versions=""):
    return library(scratch_file(".so"), soname=soname, sources=[source], versions=versions)


def make_foreign(path):
    content = bytearray(path.read_bytes())
    assert platform.machine() != "ppc64le"
    struct.pack_into("<H", content, 18, FOREIGN_MACHINE)
    path.write_bytes(content)


def make_32_bit(path):
    content = bytearray(path.read_bytes())
    content[4] = 1
    path.write_bytes(content)


@cache
def has_namespaces():
    return (
        subprocess.run(["unshare", "-Urm", "true"], capture_output=True, check=False).returncode
        == 0
    )
