"""Writes released.json and samples/ from a build of the release. No test runs this.

    GPUWHY_BUILD=RELEASE/build PYTHONPATH=tests:tests/real \
        python -m contract.freeze RELEASE [--samples]

RELEASE is a checkout of commit 3bdc681, built with its tests. Use Python 3.11, with pytest and
jsonschema, where user namespaces work. Run it after adding a scene, and never on a later build.
--samples also makes real installs, as the real tier does.
"""

import argparse
import gzip
import json
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from cli.toy import Toy
from contract import python_api
from contract.observer import HERE, walk_schema
from contract.samples import SAMPLES, describe_tree, with_need_of_a_hook
from contract.scenes import play_all
from docs.manual import commands, flags_of, gpuwhy
from elf_files import BUILD
from installs import INSTALLS, WORKSPACE, pip_install, run
from sandbox import Sandbox, stand_in
from test_repair import give_installers

COMMIT = "3bdc681"
GPUWHY = BUILD / "gpuwhy"
AT_HOME = """set -e
mount -t tmpfs none /home; mkdir /home/someone; mount --bind . /home/someone
cd /home/someone; exec "$@"
"""


def write_gzip(path, text):
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def succeed(sandbox, *arguments):
    result = sandbox.run(GPUWHY, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def save_snapshot():
    sandbox = Sandbox("pypi-both-2024", made_at="env")
    # The system's Python, whose path tells nothing of this machine.
    run("uv", "venv", "-q", "--python", "/usr/bin/python3.11", sandbox.prefix)
    pip_install(sandbox.prefix, *INSTALLS["pypi-both-2024"].specs.split())
    shutil.copytree(stand_in(), sandbox.folder / "driver")
    # A snapshot names the folders above the project, so the project is shown at a plain place.
    sandbox.inside = ["sh", "-c", AT_HOME, "sh"]
    sandbox.variables |= {
        "HOME": "/home/someone",
        "PATH": "/home/someone/env/bin:/usr/bin:/bin",
        "LD_LIBRARY_PATH": "/home/someone/driver",
    }
    sandbox.write("train.py", "import torch\nimport jax\n")
    text = succeed(sandbox, "snapshot", "train.py")
    assert str(WORKSPACE) not in text
    write_gzip(SAMPLES / "snapshot.json.gz", text)
    sandbox.discard()


def save_journal():
    """The real uv replaces cuDNN 9.10.0, which JAX refuses."""
    sandbox = Sandbox("pypi-jax-0.6")
    pip_install(sandbox.prefix, "--no-deps", "nvidia-cudnn-cu12==9.10.0.56")
    give_installers(sandbox)
    before = describe_tree(sandbox.prefix)
    succeed(sandbox, "fix", "--imports", "jax", "--apply", "--yes")
    after = describe_tree(sandbox.prefix)
    record = (sandbox.prefix / ".gpuwhy/1/record").read_text()
    assert str(WORKSPACE) not in record
    # With the files that were replaced by equal ones, and the folders that lead to them all.
    names = {name for name in before | after if before.get(name) != after.get(name)}
    names |= set(re.findall(r"(?m)^(?:before|after)(?: \S+){6} (\S+)", record))
    names |= {str(folder) for name in names for folder in Path(name).parents}
    trees = {
        moment: {name: tree[name] for name in sorted(names & tree.keys())}
        for moment, tree in [("before", before), ("after", after)]
    }
    (SAMPLES / "journal").mkdir(exist_ok=True)
    (SAMPLES / "journal/record").write_text(record)
    write_gzip(SAMPLES / "journal/trees.json.gz", json.dumps(trees))
    sandbox.discard()


def save_hook(folder):
    toy = Toy(folder, namespaces=True)
    with_need_of_a_hook(toy)
    result = toy.run("fix", "train.py", "--apply", "--yes")
    assert result.status == 0, result.errors
    (SAMPLES / "hook").mkdir(exist_ok=True)
    shutil.copy(toy.prefix / ".gpuwhy/1/record", SAMPLES / "hook")
    for name in ("gpuwhy-hook.pth", "_gpuwhy_hook.py"):
        shutil.copy(toy.site / name, SAMPLES / f"hook/{name}.txt")


def by_path(pairs):
    """Leaves out the type of an object or an array where a longer path shows it."""
    parents = {re.sub(r"(\[\]|\.[^.\[]*)$", "", path) for path, _ in pairs}
    table = defaultdict(list)
    for path, word in sorted(pairs):
        if path not in parents:
            table[path].append(word)
    return table


def layout(value, indent=""):
    """JSON with each list on one line."""
    if not isinstance(value, dict):
        return json.dumps(value)
    lines = [f"{indent} {json.dumps(key)}: {layout(value[key], indent + ' ')}" for key in value]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("release", type=Path)
    parser.add_argument("--samples", action="store_true")
    options = parser.parse_args()
    release = options.release.resolve()
    head = subprocess.check_output(["git", "-C", release, "rev-parse", "HEAD"], text=True)
    if not head.startswith(COMMIT) or not BUILD.resolve().is_relative_to(release):
        parser.error(f"GPUWHY_BUILD must be inside a checkout of {COMMIT}")

    with tempfile.TemporaryDirectory() as folder:
        if options.samples:
            save_snapshot()
            save_journal()
            save_hook(Path(folder, "hook"))
        seen = play_all(folder, release / "python")
    for error in seen.failures.values():
        raise error
    schemas = {
        name: json.loads((release / f"docs/schema/{name}.json").read_text())
        for name in ("report", "snapshot")
    }
    contract = {
        "commit": COMMIT,
        "flags": {name: sorted(flags_of(name) - {"--help"}) for name in commands()},
        "codes": [each["code"] for each in json.loads(gpuwhy("explain", "--json"))["codes"]],
        "python": python_api.describe(release / "python"),
        "answers": seen.answers,
        "names": {command: by_path(pairs) for command, pairs in sorted(seen.names.items())},
        "schemas": {name: by_path(set(walk_schema(each))) for name, each in schemas.items()},
    }
    (HERE / "released.json").write_text(layout(contract) + "\n")


if __name__ == "__main__":
    main()
