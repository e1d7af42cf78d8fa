"""Runs the printed change of a uv project with the real uv, on local indexes of tiny wheels.

The framework's index holds a stale release of another dependency, as PyTorch's does.
"""

import os
import subprocess
import zipfile

import pytest

from cli.repairs import uv_index_commands

tomllib = pytest.importorskip("tomllib")

MANIFEST = """# A comment of the user's.
[project]
name = "trial"
version = "1"
requires-python = ">=3.10"
dependencies = ["helper>=2", "vision"]

[[tool.uv.index]]
url = "{default}"
default = true

[tool.ruff]
line-length = 100
"""
OWN_ENTRY = """
[[tool.uv.index]]
name = "mine"
url = "{other}/"
explicit = true

[tool.uv.sources]
vision = {{ index = "mine" }}
"""
SAME_URL_UNNAMED = '\n[[tool.uv.index]]\nurl = "{other}"\nexplicit = false\n'


def publish(index, name, version, *fields):
    """Adds a wheel to a simple index, and to the flat one in its links.html."""
    path = index / name.replace("_", "-") / f"{name}-{version}-py3-none-any.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *fields]
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata) + "\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    for page in (path.with_name("index.html"), index / "links.html"):
        with page.open("a") as links:
            links.write(f'<a href="{path.as_uri()}">{path.name}</a>\n')


class Project:
    def __init__(self, toy, framework, manifest):
        self.root = toy.root
        self.default, self.other = toy.root / "default", toy.root / "other"
        self.commands = uv_index_commands(toy, framework)
        self.address = self.commands[-2][-3]
        self.local = (self.other / "links.html" if framework == "jax" else self.other).as_uri()
        publish(self.default, "helper", "2")
        publish(self.default, "vision", "1")
        publish(self.other, "helper", "1")
        publish(self.other, "vision", "1+cu118")
        toy.write("uv.lock", "").unlink()
        text = manifest.format(default=self.default.as_uri(), other=self.other.as_uri())
        self.manifest = toy.write("pyproject.toml", text)

    def run(self, *command):
        command = [self.local if word == self.address else word for word in command]
        assert "https://" not in str(command)
        # From outside the project, so that tomlkit comes from the usual index.
        return subprocess.run(
            command,
            cwd=self.root.parent,
            env=os.environ
            | {"UV_CACHE_DIR": str(self.root / "cache"), "UV_PROJECT_ENVIRONMENT": "synced"},
            capture_output=True,
            text=True,
            check=False,
        )

    def repair(self):
        """Gives what is installed after the commands, and a new lock and sync."""
        for command in [*self.commands, ["uv", "sync", "--upgrade", "--project", str(self.root)]]:
            result = self.run(*command)
            assert result.returncode == 0, result.stderr
        infos = self.root.glob("synced/lib/*/site-packages/*.dist-info")
        return dict(each.stem.split("-") for each in infos)

    @property
    def settings(self):
        return tomllib.loads(self.manifest.read_text())["tool"]["uv"]


def torch_project(toy, manifest):
    project = Project(toy, "torch", manifest)
    publish(project.default, "torch", "2.5.1")
    publish(project.other, "torch", "2.5.1+cu118", "Requires-Dist: helper")
    return project


def test_only_the_framework_comes_from_its_index(toy):
    project = torch_project(toy, MANIFEST)
    first_for_all = project.run(*project.commands[-1], "--index", project.address)
    assert "No solution found" in first_for_all.stderr
    assert project.repair() == {"torch": "2.5.1+cu118", "helper": "2", "vision": "1"}
    _, added = project.settings["index"]
    assert (added["name"], added["explicit"]) == ("pytorch-cu118", True)
    assert project.settings["sources"] == {"torch": {"index": "pytorch-cu118"}}
    once = project.manifest.read_text()
    assert once.startswith("# A comment of the user's.")
    project.repair()
    assert project.manifest.read_text() == once


def test_the_users_own_entry_for_that_index_is_used_as_it_is(toy):
    project = torch_project(toy, MANIFEST + OWN_ENTRY)
    indexes = project.settings["index"]
    assert project.repair() == {"torch": "2.5.1+cu118", "helper": "2", "vision": "1+cu118"}
    assert project.settings["index"] == indexes
    assert project.settings["sources"]["torch"] == {"index": "mine"}


def test_an_entry_without_a_name_gets_one_and_keeps_its_other_packages(toy):
    project = torch_project(toy, MANIFEST.replace(">=2", "") + SAME_URL_UNNAMED)
    assert project.repair() == {"torch": "2.5.1+cu118", "helper": "1", "vision": "1+cu118"}


def test_a_page_of_links_outlasts_the_lock(toy):
    project = Project(toy, "jax", MANIFEST)
    jaxlib = "0.4.13+cuda11.cudnn86"
    needs = f'Requires-Dist: jaxlib=={jaxlib}; extra == "cuda11-pip"'
    publish(project.default, "jax", "0.4.13", "Provides-Extra: cuda11-pip", needs)
    publish(project.other, "jaxlib", jaxlib)
    for name, version in (("numpy", "1"), ("scipy", "1"), ("nvidia_cudnn_cu11", "8.9")):
        publish(project.default, name, version)
    assert project.repair().items() >= {"jaxlib": jaxlib, "helper": "2", "vision": "1"}.items()
    assert project.settings["sources"].keys() == {"jaxlib"}
