"""Runs one layout of libraries on the real loader and on gpuwhy's."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

from elf_files import BUILD, library, placeholder, scratch_file, search_flags

# scripts/test_loaders.py sets these: another glibc's files, and the sysroot of the oldest.
GLIBC = os.environ.get("GPUWHY_GLIBC")
SYSROOT = os.environ.get("GPUWHY_SYSROOT")
# glibc's messages, and the words that replay.cpp has for them.
MESSAGES = [
    (r"([^/ ]+): (?:cannot open shared object file|wrong ELF class)", "not-found"),
    (
        r"([^/ ]+): (?:invalid ELF header|file too short|cannot read file data"
        r"|cannot dynamically load|shared object cannot be)",
        "unusable",
    ),
    (r"([^/ ]+): cannot enable executable stack", "stack"),
    (r"version `(\w+)' not found", "version"),
    (r"undefined symbol: (\w+)", "symbol"),
    (r"symbol (\w+),? version \w+ not defined in file", "symbol"),
]


class OldSymbolRule(Exception):
    """An old glibc refuses a symbol that is not in the file which its version names, even if it is
    weak or a later file has it. The replay does not. glibc's bug 24741 removed the rule."""


def in_replay_words(message):
    for pattern, word in MESSAGES:
        if found := re.search(pattern, message):
            return f"{word} {found[1]}"
    return message


@cache
def host(rpath="", runpath="", needs=()):
    program = scratch_file()
    flags = ",".join(["-Wl", "--no-as-needed", *search_flags(rpath, runpath)])
    objects = [BUILD / "tests/libloader_host.a", *map(placeholder, needs)]
    if GLIBC:
        # Once loaded by their paths, they answer to their names, whatever the search would find.
        own = [placeholder(f"{GLIBC}/{name}") for name in ("libc.so.6", "libdl.so.2")]
        loader = f"-Wl,--dynamic-linker={next(Path(GLIBC).glob('ld-linux*'))}"
        oldest = [f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", f"-L{SYSROOT}/usr/lib64"]
        objects = [*oldest, loader, *own, *objects]
    subprocess.run(["cc", "-o", program, flags, *objects, "-ldl"], check=True)
    return program


class Layout:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.variables = {}
        self.program = {}
        self.cached_folders = []

    def add(self, path, **options):
        flags = ["--whole-archive", BUILD / "tests/libloader_library.a", "--no-whole-archive"]
        if SYSROOT:
            options["against"] = [*options.get("against", ()), f"{SYSROOT}/lib64/libdl.so.2"]
        return library(self.root / path, **options | {"flags": [*flags, *options.get("flags", ())]})

    def _run(self, command, variables):
        command = ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *command]
        if self.cached_folders:
            mount = 'mount --bind ld.so.cache /etc/ld.so.cache && exec "$@"'
            command = ["unshare", "-Urm", "sh", "-c", mount, "sh", *command]
        return subprocess.run(
            command, cwd=self.root, capture_output=True, text=True, timeout=30, check=False
        )

    def _write_cache(self):
        config = self.root / "ld.so.conf"
        config.write_text("".join(f"{self.root / folder}\n" for folder in self.cached_folders))
        # Its own scratch cache lies in /var/cache, which is hidden so as to leave it alone.
        ldconfig = f"{GLIBC or '/sbin'}/ldconfig"
        script = (
            f"mount -t tmpfs none /var/cache && {ldconfig} -X -f ld.so.conf -C $PWD/ld.so.cache"
        )
        subprocess.run(
            ["unshare", "-Urm", "sh", "-c", script], cwd=self.root, capture_output=True, check=True
        )

    def _summary(self, output):
        steps = [in_replay_words(line[5:]) for line in output if line.startswith("step ")]
        paths = [
            os.path.realpath(self.root / line[7:])
            for line in output
            if line.startswith("mapped ") and "vdso" not in line
        ]
        inside = [
            os.path.relpath(path, self.root) for path in paths if path.startswith(f"{self.root}/")
        ]
        return steps, [path for path in inside if path != "bin/host"]

    def run(self, *steps):
        """Asserts that both loaders agree, and gives how each step went and what is mapped."""
        program = self.root / "bin/host"
        # If we wrote it, another thread's child could hold it open, and it would not start.
        subprocess.run(["install", "-D", host(**self.program), program], check=True)
        if self.cached_folders and not (self.root / "ld.so.cache").exists():
            self._write_cache()
        arguments = [str(part) for step in steps for part in step]

        real = self._run([program, *arguments], self.variables)
        truth = self._summary(real.stdout.splitlines())
        if real.returncode != 0:
            truth = [f"start {in_replay_words(real.stderr.splitlines()[-1])}"], []
        renamed = {f"LAYOUT_{name}": value for name, value in self.variables.items()}
        replayed = self._run([BUILD / "tests/loader_replay", program, *arguments], renamed)
        assert replayed.returncode == 0, replayed.stderr
        lines = replayed.stdout.splitlines()
        answer = (lines, []) if lines[0].startswith("start ") else self._summary(lines)
        if answer != truth and "with link time reference" in real.stdout + real.stderr:
            raise OldSymbolRule
        assert answer == truth
        return truth
