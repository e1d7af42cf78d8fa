"""Lazy names. In the `clash` environment, reaching torch beside JAX shows as a finding."""

import pytest

ERROR = ["error library-too-old"]
CHECKED = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n"
NAMED = CHECKED + "    from lazy.models.heavy import Model as Big\n    from .light import Small\n"
GETATTR = "def __getattr__(name):\n    pass\n"
REPLACED = "else:\n    import sys\n    sys.modules[__name__] = Lazy()\n"
STARRED = CHECKED + "    from .light import *\n    from .models import *\n" + REPLACED
TABLE = '_import_structure = {"light": ["Small"], "models.heavy": ["Model"]}\n'
EXTENDED = '_import_structure["models.heavy"].extend(["Other", "Model"])\n'
STUBBED = "__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)\n"


@pytest.mark.parametrize(
    ("package", "code", "findings"),
    [
        (NAMED + GETATTR, "from lazy import Big", ERROR),
        (NAMED + GETATTR, "import lazy as z\nz.Big.load()", ERROR),
        (NAMED + GETATTR, "from lazy import Small", []),
        (NAMED + GETATTR, "def f():\n    from lazy import Big", ["warning library-too-old"]),
        (NAMED + "else:\n    Big = None\n" + GETATTR, "from lazy import Big", []),
        (NAMED + "class A:\n    def __getattr__(self, name): pass", "from lazy import Big", []),
        (STARRED, "from lazy import Model", ERROR),
        (STARRED, "from lazy import Small, Absent", []),
        (TABLE + GETATTR, "from lazy import Model", ERROR),
        (TABLE + GETATTR, "from lazy import Small", []),
        (EXTENDED + GETATTR, "from lazy import Model", ERROR),
        (STUBBED, "from lazy import Model", ERROR),
        (STUBBED, "import lazy", []),
    ],
)
def test_only_the_names_that_are_asked_for_are_followed(clash, package, code, findings):
    files = {
        "__init__.py": package,
        "__init__.pyi": "from .models.heavy import Model",
        "light.py": "__all__ = ['Small']",
        "models/__init__.py": CHECKED
        + "    from .. import *\n    from .heavy import *\n"
        + REPLACED,
        "models/heavy.py": "import torch\n__all__ = [\n    'Model',\n]",
    }
    for name, text in files.items():
        clash.write(clash.site / "lazy" / name, text)
    assert clash.check(script=f"import jax\n{code}\n").findings == findings


def test_a_snapshot_keeps_a_lazy_name_that_is_called(clash):
    clash.write(clash.site / "lazy/__init__.py", NAMED + GETATTR)
    clash.write(clash.site / "lazy/models/heavy.py", "import torch")
    clash.write("a.py", "import jax, lazy\nlazy.Big()")
    assert clash.run("snapshot", "a.py", "-o", "saved.json").status == 0
    assert clash.check("--from", "saved.json").findings == ERROR
