"""A throwaway copy of an install, and a private view of the machine to run it in."""

import shutil
import subprocess
import zlib
from functools import cache
from pathlib import Path

from installs import WORKSPACE, conda_part, ensure, make_once, run

CHECKOUT = Path(__file__).resolve().parents[2]
STAND_IN_SOURCES = CHECKOUT / "tests/stand_in"
# Several checkouts may share the installs.
SANDBOXES = WORKSPACE / "cases" / CHECKOUT.name

# Newer JAX looks for a device node before it tries CUDA. The machine's own toolkits are hidden,
# so that they cannot make up for what a case has taken away.
PRIVATE_VIEW = """
set -e
mount -t tmpfs -o mode=755 none /mnt
for name in null zero random urandom; do touch /mnt/$name; mount --bind /dev/$name /mnt/$name; done
mkdir /mnt/shm
touch /mnt/nvidia0 /mnt/nvidiactl
mount --rbind /mnt /dev
for toolkit in /usr/local/cuda* /opt/cuda*; do
  [ ! -d "$toolkit" ] || mount -t tmpfs none "$toolkit"
done
exec "$@"
"""


@cache
def stand_in():
    """Builds the stand-in driver. Every function of the real one that it lacks just succeeds."""

    def make(folder):
        folder.mkdir()
        real = next(conda_part("cuda-compat-impl=595.45.04").rglob("libcuda.so.1"))
        symbols = subprocess.check_output(
            ["nm", "-D", "--defined-only", "-j", real], text=True
        ).split()
        rest = folder / "rest.cpp"
        rest.write_text(
            "".join(
                f'extern "C" __attribute__((weak)) int {name}() {{ return 0; }}\n'
                for name in symbols
                if name.startswith("cu")
            )
        )
        compiler = [
            "g++",
            "-std=c++20",
            "-O1",
            "-shared",
            "-fPIC",
            "-fno-exceptions",
            "-Wl,--as-needed,-Bsymbolic,-znodelete",
        ]
        for name, *rest_of_command in [
            ("libcuda.so.1", STAND_IN_SOURCES / "cuda.cpp", rest),
            ("libnvidia-ml.so.1", STAND_IN_SOURCES / "nvml.cpp"),
            ("audit.so", STAND_IN_SOURCES / "audit.cpp", "-nostdlib", "-fno-builtin"),
        ]:
            run(*compiler, f"-Wl,-soname,{name}", "-o", folder / name, *rest_of_command)

    sources = b"".join(path.read_bytes() for path in sorted(STAND_IN_SOURCES.iterdir()))
    return make_once(WORKSPACE / f"stand-in-{zlib.crc32(sources):08x}", make)


class Sandbox:
    """The copy is made of hard links: replace a file in it, never write into one."""

    def __init__(self, install, made_at=""):
        """With `made_at`, there is no copy, and the test makes the environment there."""
        self.folder = SANDBOXES / install
        self.prefix = self.folder / (made_at or "env")
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        if not made_at:
            run("cp", "-al", ensure(install), self.prefix)
            self.site = next(self.prefix.glob("lib/python3.*/site-packages")).resolve()
        self.python = self.prefix / "bin/python"
        # Commands that wrap the private view, and that wrap what runs in it.
        self.outside = self.inside = []
        self.variables = {
            "HOME": str(self.folder),
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "LD_LIBRARY_PATH": str(stand_in()),
            # Else a machine with Slurm's commands would be taken for a login node.
            "SLURM_JOB_ID": "1",
        }

    def put_first(self, variable, folder):
        self.variables[variable] = f"{folder}:{self.variables[variable]}"

    def write(self, path, content, mode=0o644):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def remove(self, *patterns):
        """Patterns are relative to the environment; SITE stands for its site-packages."""
        for pattern in patterns:
            paths = list(
                self.prefix.glob(pattern.replace("SITE", str(self.site.relative_to(self.prefix))))
            )
            assert paths, f"nothing matches {pattern}"
            run("rm", "-rf", *paths)

    def run(self, *command):
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        return subprocess.run(
            [
                *self.outside,
                "unshare",
                "-Urm",
                "sh",
                "-c",
                PRIVATE_VIEW,
                "sh",
                *self.inside,
                "env",
                "-i",
                *variables,
                *map(str, command),
            ],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=900,
            check=False,
        )

    def discard(self):
        shutil.rmtree(self.folder)
