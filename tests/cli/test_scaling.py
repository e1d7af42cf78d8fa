"""Ten times the input may cost at most ten times the processor time and the memory.

With -s it prints the figures of docs/figures.md.
"""

import shutil
import sys

import pytest

from cli.toy import SUFFIX
from elf_files import BUILD

FRAMEWORKS = "import jax\nimport torch\n"
# A process counts the memory of its parent as its own, so the parent must be a small one.
METER = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, file=sys.stderr)
"""


def installed_packages(toy, numbers):
    for number in numbers:
        toy.package(f"pkg{number}", "1.0", [toy.write(toy.site / f"pkg{number}/__init__.py", "")])
    return ""


def imported_packages(toy, numbers):
    """Each has an extension module, so the process maps as many libraries."""
    extension = toy.extension("parts/_native")
    for number in numbers:
        folder = toy.site / f"pkg{number}"
        toy.package(f"pkg{number}", "1.0", [toy.write(folder / "__init__.py", "from . import _n")])
        shutil.copy(extension, folder / f"_n{SUFFIX}")
    return "".join(f"import pkg{number}\n" for number in numbers)


def path_entries(toy, numbers):
    folders = [toy.write(f"p/{number}/file", "").parent.relative_to(toy.root) for number in numbers]
    toy.variables.setdefault("PYTHONPATH", ".")
    for variable in ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH"):
        toy.put_first(variable, ":".join(map(str, folders)))
    return ""


def script_lines(toy, numbers):
    function = (
        "import os.path as path{0}\nname{0} = path{0}.join('a', 'b')\n"
        "def step{0}(x):\n    import json\n    return json.dumps(x)\n"
    )
    return "".join(map(function.format, numbers))


def own_modules(toy, numbers):
    for number in numbers:
        toy.write(f"part{number}.py", "import os, jax\ndef later():\n    import torch\n")
    return "".join(f"import part{number}\n" for number in numbers)


def missing_imports(_, numbers):
    return "".join(f"try: import absent{each}\nexcept ImportError: pass\n" for each in numbers)


def unguarded_missing_imports(_, numbers):
    return "".join(map("import absent{}\n".format, numbers))


def path_inserts(toy, numbers):
    for number in numbers:
        toy.write(f"p/{number}/part{number}.py", "")
    return "import sys\n" + "".join(
        f"sys.path.insert(0, 'p/{each}')\nimport part{each // 2}\n" for each in numbers
    )


def doubled_path(_, numbers):
    line = 'os.environ["PATH"] = os.environ["PATH"] + ":" + os.environ["PATH"]\n'
    return "import os\n" + line * len(numbers)


def doubled_name(_, numbers):
    return (
        "import sys\nname = 'a'\n"
        + "name = name + name\n" * len(numbers)
        + "sys.path.append(name)\n"
    )


def cost(toy):
    """The least of three runs: seconds of processor time with the children's, and peak MB."""
    arguments = ["-ISc", METER, BUILD / "gpuwhy", "--python", toy.python, "--json", "train.py"]
    results = [toy.run(*arguments, program=sys.executable) for _ in range(3)]
    costs = [map(float, result.errors.split()) for result in results]
    return results[0].report["verdict"], *map(min, zip(*costs, strict=True))


@pytest.mark.parametrize("verdict", ["ok", "broken"])
@pytest.mark.parametrize(
    ("grow", "size"),
    [
        (installed_packages, 500),
        (imported_packages, 200),
        (path_entries, 100),
        (script_lines, 500),
        (own_modules, 500),
    ],
)
def test_cost_grows_no_faster_than_the_input(toy, grow, size, verdict):
    """A broken environment also pays for the replay of each fix."""
    toy.jax()
    toy.torch(**({"cuda": "12.1", "cudnn": "8.9.2"} if verdict == "ok" else {}))
    script, costs = "", []
    for numbers in (range(size), range(size, 10 * size)):
        script += grow(toy, numbers)
        toy.write("train.py", FRAMEWORKS + script)
        costs.append(cost(toy))
    (small_verdict, seconds, memory), (large_verdict, more_seconds, more_memory) = costs
    # A busy neighbour empties the processor's caches, which slows the larger run most.
    if more_seconds > 10 * seconds:
        more_seconds = min(cost(toy)[1] for _ in range(3))
    print(
        f"\n{grow.__name__} {size}, {verdict}: {seconds * 1000:.0f} ms and {memory:.0f} MB; "
        f"tenfold: {more_seconds * 1000:.0f} ms and {more_memory:.0f} MB"
    )
    assert small_verdict == large_verdict == verdict
    assert more_seconds <= 10 * seconds
    assert more_memory <= 10 * memory


@pytest.mark.parametrize(
    ("grow", "size"),
    [
        (missing_imports, 2000),
        (unguarded_missing_imports, 2000),
        (path_inserts, 200),
        (doubled_path, 24),
        (doubled_name, 24),
        (script_lines, 1500),
    ],
)
def test_an_odd_script_stays_small(toy, grow, size):
    toy.jax()
    costs = []
    for count in (size, 10 * size):
        toy.write("train.py", grow(toy, range(count)) + "import jax\n")
        costs.append(cost(toy)[1:])
    print(f"\n{grow.__name__} {size}:", *(f"{s * 1000:.0f} ms, {mb:.0f} MB;" for s, mb in costs))
    (seconds, memory), (more_seconds, more_memory) = costs
    assert more_seconds <= 10 * seconds
    assert more_memory <= min(10 * memory, 64)


def test_a_syntax_error_far_down_a_large_script_is_found(toy):
    decorated = (
        "@wrap\ndef step():\n    pass\nif step:\n    x = '''\nnot code\n'''\nelse:\n    pass\n"
    )
    toy.write("train.py", decorated * 5000)
    assert toy.run("train.py").status == 0
    toy.write("train.py", decorated * 5000 + "x = = 1\n")
    assert "train.py:45001:" in toy.run("train.py").errors
