"""The journal under the real uv, pip and micromamba, on a NumPy that is too new for its JAX."""

import shutil
import sys

import pytest

from installs import conda_create, pip_install, run
from sandbox import Sandbox
from test_real import GPUWHY
from test_repair import give_installers
from trees import hashes

JAX = ("jax==0.4.23", "jaxlib==0.4.23", "scipy==1.12.0", "ml-dtypes==0.4.1")


@pytest.fixture(scope="module", params=["uv", "pip", "micromamba"])
def sandbox(request):
    sandbox = Sandbox(f"journal-{request.param}", made_at="env")
    if request.param == "micromamba":
        conda_create(sandbox.prefix, "python=3.11", "jax=0.4.23", "jaxlib=0.4.23=cpu*")
        run(
            "micromamba",
            "install",
            "-qy",
            "-p",
            sandbox.prefix,
            "-c",
            "conda-forge",
            "--no-deps",
            "numpy=2.0.2",
        )
    else:
        seed = ["--seed"] if request.param == "pip" else []
        run("uv", "venv", "-q", *seed, "--python", sys.executable, sandbox.prefix)
        pip_install(sandbox.prefix, *JAX)
        pip_install(sandbox.prefix, "numpy==2.0.2")
        if seed:
            config = sandbox.prefix / "pyvenv.cfg"
            config.write_text(config.read_text().replace("\nuv =", "\nmade-by ="))
    give_installers(sandbox)
    sandbox.installer = request.param
    sandbox.site = next(sandbox.prefix.glob("lib/python3.*/site-packages")).resolve()
    yield sandbox
    sandbox.discard()


def fix(sandbox):
    """JAX stays a CPU build, which keeps the downloads small."""
    return [GPUWHY, "fix", "--python", sandbox.python, "--imports=jax", "--ignore=cpu-only-build"]


def test_a_repair_is_undone_exactly_and_nothing_is_set_aside(sandbox):
    before = hashes(sandbox.prefix)
    applied = sandbox.run(*fix(sandbox), "--apply", "--yes")
    assert f"{sandbox.installer} " in applied.stderr
    assert "repaired" in applied.stderr, applied.stderr
    assert sandbox.run(*fix(sandbox), "--undo").returncode == 0
    assert hashes(sandbox.prefix) == before


def test_a_kill_in_mid_install_is_rolled_back(sandbox):
    before = hashes(sandbox.prefix)
    # Only NumPy 1 has the first file. The wait is busy, since uv takes milliseconds.
    watch = 'new=$1; shift; "$@" & while [ ! -e "$new" ] && kill -0 $!; do :; done; kill -9 $!'
    new = sandbox.site / "numpy/core/tests"
    sandbox.run("sh", "-c", watch, "sh", new, *fix(sandbox), "--apply", "--yes")
    sandbox.write(sandbox.prefix / "train.py", "# mine")
    undone = sandbox.run(*fix(sandbox), "--undo")
    assert "cut short" in undone.stderr, undone.stderr
    print(undone.stderr)
    (sandbox.prefix / "train.py").unlink()
    for aside in sandbox.prefix.glob("gpuwhy-set-aside-*"):
        shutil.rmtree(aside)
    after = hashes(sandbox.prefix)
    assert {name: after.get(name) for name in before} == before
    assert not [name for name in after.keys() - before.keys() if name.endswith((".py", ".so"))]
