"""What the release left in environments: a start-up hook, and the journal of a real repair."""

import gzip
import json
import os
import stat
import sys
from pathlib import Path

from cli.repairs import with_clash
from trees import digest

SAMPLES = Path(__file__).with_name("samples")
PYTHON = f"python3.{sys.version_info.minor}"
TAG_SIZE = 40


def with_need_of_a_hook(toy):
    """It takes a preloaded cuDNN, a changed variable and another ptxas first in PATH."""
    with_clash(toy)
    (toy.site / "nvidia/cuda_nvcc/bin/ptxas").unlink()
    toy.put_first("PATH", toy.ptxas("old/bin", "10.1.243").parent)
    toy.variables["PATH"] += f":{toy.ptxas('env/cuda/bin', '12.4.131').parent}"
    toy.variables["XLA_PYTHON_CLIENT_MEM_FRACTION"] = ".99"


def install_saved_hook(toy):
    """The journal's record names the Python that the sample was made with."""
    record = (SAMPLES / "hook/record").read_text()
    toy.write(toy.prefix / ".gpuwhy/1/record", record.replace("python3.11", PYTHON))
    (toy.prefix / ".gpuwhy/1/kept").mkdir()
    for path in (SAMPLES / "hook").glob("*.txt"):
        toy.write(toy.site / path.stem, path.read_bytes())


def describe(path, tag=lambda path: digest(path).split()[1]):
    """A file's bytes are not ours to keep, so a tag stands for them: their SHA-1."""
    status = path.lstat()
    if path.is_symlink():
        return {"link": os.readlink(path)}
    entry = {"mode": stat.S_IMODE(status.st_mode)}
    if path.is_file():
        size = status.st_size
        entry |= {"size": size, "time": status.st_mtime_ns, "tag": tag(path)[:size]}
    return entry


def describe_tree(root):
    paths = (Path(at, name) for at, folders, files in os.walk(root) for name in folders + files)
    return {str(path.relative_to(root)): describe(path) for path in paths}


def read_tag(path):
    with path.open("rb") as file:
        return file.read(TAG_SIZE).decode()


def saved_trees():
    """The paths that the real repair changed, as they were before it and after it."""
    return json.loads(gzip.decompress((SAMPLES / "journal/trees.json.gz").read_bytes()))


def lay_out_saved_repair(prefix):
    """Each file is its tag and then a hole, with the real file's size, mode and time."""
    for name, entry in saved_trees()["after"].items():
        path = prefix / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            path.symlink_to(entry["link"])
            continue
        if "size" in entry:
            path.write_text(entry["tag"])
            os.truncate(path, entry["size"])
            os.utime(path, ns=(entry["time"], entry["time"]))
        else:
            path.mkdir(exist_ok=True)
        path.chmod(entry["mode"])
    (prefix / ".gpuwhy/1/record").write_bytes((SAMPLES / "journal/record").read_bytes())
