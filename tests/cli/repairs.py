"""Toy environments that really start, and a stand-in installer, for the tests of run and fix."""

import csv
import shlex
import shutil

from elf_files import library

# It gets the cuDNN that the process already has, or else the one that the loader finds first.
TRAIN = """import torch
import jax
import ctypes
print(ctypes.CDLL("libcudnn.so.8").cudnnGetVersion())
print(sum("libcudnn.so" in line and "r-xp" in line for line in open("/proc/self/maps")))
"""
NASTY = 'it\'s a "$HOME" `dir`\nwith \\ %20'


def make_importable(toy):
    toy.write(toy.site / "jax/__init__.py", "")
    if (toy.site / "torch").exists():
        toy.write(
            toy.site / "torch/__init__.py",
            "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libtorch_global_deps.so')\n",
        )


def with_clash(toy, cuda="12.1"):
    """torch brings cuDNN 8.3.2 along, and JAX needs 8.8."""
    toy.jax()
    toy.torch("2.0.0+local", cuda=cuda)
    # With an RPATH, as torch has, no LD_LIBRARY_PATH can put another copy first.
    library(
        toy.site / "torch/lib/libtorch_global_deps.so", needs=["libcudnn.so.8"], rpath="$ORIGIN"
    )
    make_importable(toy)
    return toy.write("train.py", TRAIN).name


def with_old_cudnn_on_path(toy, folder="old"):
    toy.jax()
    make_importable(toy)
    toy.put_first("LD_LIBRARY_PATH", toy.cudnn(folder, "8.3.2").parent)
    return toy.write("train.py", TRAIN.replace("import torch\n", "")).name


def record_cudnn(toy, version):
    """Lists all of nvidia/cudnn in the wheel's RECORD, and returns the names."""
    info = toy.site / f"nvidia_cudnn_cu12-{version}.dist-info"
    files = sorted(path for path in toy.site.glob("nvidia/cudnn/**/*") if not path.is_dir())
    rows = [(path.relative_to(toy.site), "", path.stat().st_size) for path in files]
    rows += [(path.relative_to(toy.site), "", "") for path in sorted(info.iterdir())]
    with (info / "RECORD").open("w", newline="") as record:
        csv.writer(record).writerows(rows)
    return [str(row[0]) for row in rows]


def with_installer(toy, afterwards="", at_the_end=""):
    """JAX has cuDNN 9 for its 8, and `uv` swaps them as a real installer does.

    It removes what the old RECORD names, runs `afterwards`, copies the new files, runs
    `at_the_end`, and writes the new RECORD.
    """
    toy.jax("0.4.13", "0.4.13+cuda12.cudnn89", cudnn=None)
    make_importable(toy)
    toy.cudnn_wheel("8.9.7.29")
    toy.write(toy.site / "nvidia/cudnn/new/__init__.py", "")
    (toy.site / "nvidia/cudnn/lib/libcudnn.so").symlink_to("libcudnn.so.8")
    toy.write(toy.site / "nvidia/cudnn/notes", "of cuDNN 8")
    record_cudnn(toy, "8.9.7.29")
    (toy.root / "index").mkdir()
    for name in ("nvidia/cudnn", "nvidia_cudnn_cu12-8.9.7.29.dist-info"):
        shutil.move(toy.site / name, toy.root / "index")
    toy.cudnn_wheel("9.2.0.82")
    library(toy.site / "nvidia/cudnn/lib/libcudnn_graph.so.9")
    (toy.site / "nvidia/cudnn/lib/libcudnn.so").symlink_to("libcudnn.so.9")
    toy.write(toy.site / f"nvidia/cudnn/old/{NASTY}", "odd", 0o600)
    toy.write(toy.site / "nvidia/cudnn/notes", "of cuDNN 9")
    old_files = shlex.join(record_cudnn(toy, "9.2.0.82"))
    script = f"""#!/bin/sh
        case " $* " in *" --dry-run "*) exit 0; esac
        PATH=/usr/bin:/bin; echo "$@" >> {toy.root}/calls; cd {toy.site}
        rm -f {old_files}
        find nvidia/cudnn nvidia_cudnn_cu12-9* -type d -empty -delete
        {afterwards}
        cp -r {toy.root}/index/cudnn nvidia/
        {at_the_end}
        cp -r {toy.root}/index/*.dist-info .
    """
    toy.variables["PATH"] += f":{toy.write('tools/uv', script, 0o755).parent}"


def uv_index_commands(toy, framework):
    """The commands that give a uv project a build from the framework's own index."""
    if framework == "torch":
        toy.torch("2.5.1", cuda="12.4", cudnn="9.1.0")
    else:
        toy.jax("0.4.13", "0.4.13+cuda12.cudnn89")
    toy.variables |= {"STAND_IN_DRIVER": "470.82.01", "STAND_IN_CUDA": "11040"}
    toy.prefix.rename(toy.root / ".venv")
    toy.write("uv.lock", "")
    fixes = toy.check("--python", ".venv", "--imports", framework).first["fixes"]
    commands = next(fix["commands"] for fix in fixes if "https://" in fix["summary"])
    return [each for each in commands if each[1] in ("run", "add")]
