"""A uv project's build from another index. tests/real/test_uv_project.py runs these commands."""

import pytest

from cli.repairs import uv_index_commands

TORCH = ["pytorch-cu118", "https://download.pytorch.org/whl/cu118", "simple", "torch"]
JAX = [
    "googleapis-jax_cuda_releases",
    "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html",
    "flat",
    "jaxlib",
]


@pytest.mark.parametrize(("framework", "source"), [("torch", TORCH), ("jax", JAX)])
def test_the_index_is_the_source_of_its_own_packages_alone(toy, framework, source):
    edit, add = uv_index_commands(toy, framework)
    assert edit[-5:] == [str(toy.root / "pyproject.toml"), *source]
    assert add[:4] == ["uv", "add", "--project", str(toy.root)]
    assert not any(word.startswith("-") for word in add[4:])
    assert any(word.startswith(source[-1] + "==") and "+cu" in word for word in add)
