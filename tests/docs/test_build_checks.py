"""The checks that the build runs on the sources fail where they should."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("path", "text", "complaint"),
    [
        ("rules/new.cpp", 'bool is_it = name == "JAX";', "names jax"),
        ("repair/new.hpp", "// For PyTorch only.", "names torch"),
        ("replay/new.cpp", 'bool is_it = name == "jax";', ""),
        ("rules/new.cpp", '#include "repair/search.hpp"', "comes after"),
        ("repair/new.cpp", '#include "system/files.hpp"', "does no I/O"),
    ],
)
def test_a_source_in_the_wrong_place_fails_the_build(tmp_path, path, text, complaint):
    shutil.copytree(ROOT / "data/packages", tmp_path / "data/packages")
    source = tmp_path / "src" / path
    source.parent.mkdir(parents=True)
    source.write_text(text + "\n")
    places = [f"-DROOT={tmp_path}", f"-DSOURCES={tmp_path}/src"]
    results = [
        subprocess.run(["cmake", *places, "-P", check], capture_output=True, text=True, check=False)
        for check in ROOT.glob("cmake/Check*.cmake")
    ]
    assert any(each.returncode for each in results) == bool(complaint)
    assert complaint in " ".join("".join(each.stderr for each in results).split())
