"""Which imports count. In the `clash` environment, reaching torch beside JAX shows as a finding."""

import json

import pytest

from elf_files import library

ERROR = ["error library-too-old"]
WARNING = ["warning library-too-old"]


@pytest.mark.parametrize(
    ("code", "findings"),
    [
        ("from torch.nn import Linear", ERROR),
        ("if __name__ == '__main__':\n    import torch", ERROR),
        ("try:\n    import torch\nexcept ImportError:\n    pass", ERROR),
        ("try:\n    import absent\nexcept ImportError:\n    import torch", ERROR),
        ("try:\n    import json\nexcept ImportError:\n    import torch", []),
        ("try:\n    import absent\n    import torch\nexcept ImportError:\n    pass", []),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import torch", []),
        ("def main():\n    import torch", WARNING),
        ("import sys\nif len(sys.argv) > 1:\n    import torch", WARNING),
        ("import importlib\nimportlib.import_module('torch')", ERROR),
        ("'''\nimport torch\n'''", []),
    ],
)
def test_imports_in_the_script(clash, code, findings):
    assert clash.check(script=f"import jax\n{code}\n").findings == findings


@pytest.mark.parametrize(
    ("files", "findings"),
    [
        ({"helper.py": "import torch"}, ERROR),
        ({"helper.py": "if __name__ == '__main__':\n    import torch"}, []),
        (
            {
                "helper/__init__.py": "from .a import b",
                "helper/a/b.py": "from ..c import *",
                "helper/c.py": "import torch",
            },
            ERROR,
        ),
        (
            {"helper.py": "import other", "other.py": "import helper\ndef f():\n    import torch"},
            WARNING,
        ),
        ({"SITE/helper.py": "def f():\n    import torch"}, WARNING),
        ({"SITE/helper.py": "def f(x):\n    if x:\n        import torch"}, []),
        ({"SITE/helper.py": "def f(x):\n    if x:\n        return\n    import torch"}, []),
        ({"SITE/helper.py": "import other", "SITE/other.py": "def f():\n    import torch"}, []),
        (
            {"SITE/extra.pth": "# note\r\n../../../../far\r\n", "far/helper.py": "import torch"},
            ERROR,
        ),
        ({"helper.py": "", "SITE/helper.py": "import torch"}, []),
    ],
)
def test_imports_through_other_modules(clash, files, findings):
    for path, code in files.items():
        clash.write(path.replace("SITE", str(clash.site)), code)
    assert clash.check(script="import jax, helper\n").findings == findings


def test_an_editable_install_is_followed(clash):
    package = clash.write("my project/helper/__init__.py", "import torch").parent
    clash.write(
        clash.site / "__editable__.h-1.pth",
        "import __editable___h_finder; __editable___h_finder.install()",
    )
    clash.write(
        clash.site / "__editable___h_finder.py",
        f"import sys\nMAPPING: dict = {{'helper': '{package}'}}\n",
    )
    assert clash.check(script="import jax, helper\n").findings == ERROR


def test_edits_of_sys_path_count_in_their_place(clash):
    clash.write("vendor/helper.py", "import torch")
    clash.write(clash.site / "helper.py", "")
    edit = "sys.path.insert(0, os.path.join(os.path.dirname(__file__), 'vendor'))"
    assert clash.check(script=f"import os, sys, jax\n{edit}\nimport helper\n").findings == ERROR
    assert clash.check(script=f"import os, sys, jax\nimport helper\n{edit}\n").findings == []


def test_edits_of_os_environ_count_but_not_for_the_loader(toy):
    toy.jax(cudnn=None, ptxas=None)
    cudnn, ptxas = toy.cudnn("opt", "8.9.0"), toy.ptxas("opt", "12.4.1")
    script = (
        f"import os\nos.environ['PATH'] += ':{ptxas.parent}'\n"
        f"os.environ['LD_LIBRARY_PATH'] = '{cudnn.parent}'\nimport jax\n"
    )
    assert toy.check(script=script).findings == ["error library-missing"]


def test_a_library_that_the_script_loads_by_path_comes_first(clash):
    path = clash.site / "nvidia/cudnn/lib/libcudnn.so.8"
    assert (
        clash.check(script=f"import ctypes\nctypes.CDLL('{path}')\nimport torch, jax\n").findings
        == []
    )


def test_unresolved_imports_lead_to_a_check_of_every_framework(toy):
    toy.jax(cudnn=None)
    result = toy.check(script="import mystery\n")
    assert result.findings == ["error package-missing", "error library-missing"]
    result = toy.check(script="import sys\nsys.path.append(input())\nimport mystery\n")
    assert result.findings == ["error library-missing"]
    assert "mystery" in result.report["unknowns"][-1]["what"]


def test_a_framework_that_is_not_installed_is_never_called_healthy(toy):
    toy.jax()
    assert toy.check(script="import jax, torch\n").status == 3


def test_any_extension_is_judged_by_what_it_links_as_the_real_import_is(toy):
    toy.extension(toy.site / "kernels", needs=["libcudart.so.11.0"])
    result = toy.check(script="import kernels\n")
    assert (result.findings, result.first["subject"]) == (
        ["error library-missing"],
        "libcudart.so.11.0",
    )
    assert "libcudart.so.11.0: cannot open" in toy.run("train.py", program=toy.python).errors

    toy.put_first("LD_LIBRARY_PATH", library(toy.root / "cuda/libcudart.so.11.0").parent)
    assert toy.check("train.py").report["verdict"] == "ok"
    assert "cannot open" not in toy.run("train.py", program=toy.python).errors


def test_a_package_that_loads_its_own_libraries_gets_a_warning_at_most(toy):
    toy.write(
        toy.site / "rapid/__init__.py",
        "import ctypes\nctypes.CDLL(find())\nfrom . import kernels\n",
    )
    toy.extension(toy.site / "rapid/kernels", needs=["libcudart.so.11.0"])
    assert toy.check("--imports", "rapid").findings == ["warning library-missing"]


def notebook(*cells, kernel="lab"):
    cells = [
        {"cell_type": "code", "source": cell.splitlines(keepends=True), "outputs": []}
        for cell in cells
    ]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"name": kernel}}})


def test_a_notebook_is_checked_with_its_kernel_and_that_kernels_variables(toy):
    toy.jax()
    old = toy.cudnn("home/old", "8.2.1").parent
    (old / "libcudnn.so.8").rename(old / "libcudnn.so.8.2.1")
    (old / "libcudnn.so.8").symlink_to("libcudnn.so.8.2.1")
    spec = {
        "argv": [str(toy.python), "-m", "ipykernel"],
        "env": {"LD_LIBRARY_PATH": f"{old}:${{LD_LIBRARY_PATH}}"},
    }
    toy.write("home/.local/share/jupyter/kernels/lab/kernel.json", json.dumps(spec))
    toy.variables["PATH"] = "/nonexistent"
    toy.write(
        "demo.ipynb", notebook("!pip install it's", "x = (", "%matplotlib inline\nimport jax")
    )
    result = toy.check("demo.ipynb")
    assert result.findings == ERROR
    assert result.first["location"] == {"file": "demo.ipynb", "line": 2, "cell": 3}
    assert "kernel lab" in result.report["environment"]["python"]["chosen_because"]
    assert "cell 2" in result.report["unknowns"][0]["what"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", b"\xef\xbb\xbfimport jax\r\nimport torch\r\n"),
        ("a.py", b"# coding: latin-1\rimport jax  # caf\xe9\rimport torch"),
        ("a.ipynb", notebook("import jax\r\nimport torch").encode("utf-8-sig")),
        ("A.IPYNB", notebook("import jax", "import torch").encode("utf-16")),
    ],
)
def test_files_as_people_save_them(clash, name, content):
    assert clash.check(clash.write(name, content).name).findings == ERROR


@pytest.mark.parametrize(
    "source",
    [
        b"# coding: gbk\nx = '\x81\\'\nimport torch",
        b"#!/bin/python\n# -*- coding: Shift-JIS -*-\nx = '\x83\\' + '\xb1'\nimport torch",
        b"# coding=big5\n\xa4\x5b = 1\nimport torch",
        b"if ((__name__ == '__main__')):\n    import torch",
    ],
)
def test_rare_syntax_hides_no_import(clash, source):
    assert clash.check(clash.write("a.py", source + b"\nimport jax\n").name).findings == ERROR


@pytest.mark.parametrize(
    ("cell", "findings"),
    [
        ("%time import torch", ERROR),
        ("t = %timeit -o -n 1 -r1 \\\n  import torch", ERROR),
        ("%%timeit -n 1 import torch\npass", ERROR),
        ("%load_ext autoreload\n%aimport json, torch", ERROR),
        ("%aimport -torch", []),
        ("\n%%capture out\n%%memit\n  import torch", ERROR),
        ("%%writefile a.py\nimport torch", []),
        ("    x = 1\n    import torch", ERROR),
        (">>> if True:\n...     import torch", ERROR),
        ("%run -i tools/train --epochs 1", ERROR),
        ("run tools/train.py", ERROR),
        ("%time %run 'set up.ipynb'", ERROR),
        ("if x:\n    %run tools/train.py", WARNING),
        ("!python -m pip install accelerate", []),
    ],
)
def test_imports_behind_magics(clash, cell, findings):
    clash.write("tools/train.py", "if __name__ == '__main__':\n    import sibling")
    clash.write("tools/sibling.py", "import torch")
    clash.write("set up.ipynb", notebook("%run a.ipynb", "import torch"))
    clash.write("a.ipynb", notebook("def f():\n    pass", cell, "import jax"))
    result = clash.check("a.ipynb")
    assert result.findings == findings
    assert not [each for each in result.report["unknowns"] if "a.ipynb" in each["what"]]


@pytest.mark.parametrize(
    ("cell", "what"),
    [
        ("!cd src && A=1 python3.12 train.py", "cell 1"),
        ("%%bash\nls\ntorchrun train.py", "cell 1"),
        ("%%remote\nimport torch", "cell 1"),
        ("%run absent.py", "%run absent.py"),
    ],
)
def test_python_that_a_notebook_runs_out_of_sight_is_not_known(clash, cell, what):
    clash.write("a.ipynb", notebook(cell, "import jax"))
    result = clash.check("a.ipynb")
    assert result.findings == []
    assert any(what in each["what"] for each in result.report["unknowns"])
