"""Tell gpuwhy about the interpreter that runs this text, as NUL-separated names and values.

It runs under -S, so no .pth file and no sitecustomize runs. Its arguments are the directory of
the virtual environment, a script to check for syntax errors, and the lines at which that can be
cut into parts. Any may be empty.
"""

import sys

# Under -c the working directory leads the path, and must not supply any module.
sys.path[:] = [entry for entry in sys.path if entry]

import os  # noqa: E402

LARGEST_PART = 128 << 10


def say(name: str, *values: str) -> None:
    for value in values:
        text = name + "\0" + value + "\0"
        sys.stdout.buffer.write(text.encode(sys.getfilesystemencoding(), "surrogateescape"))


def parts_of(source: bytes, starts: "list[int]") -> "list[tuple[int, str | bytes]]":
    """Compiling takes hundreds of times the text's size, so too large a part is left out."""
    if len(source) < LARGEST_PART:
        return [(0, source)]
    from importlib.util import decode_source

    lines = decode_source(source).split("\n")
    bounds = [0, *(start - 1 for start in starts), len(lines)]
    parts = ((bounds[at], "\n".join(lines[bounds[at] : end])) for at, end in enumerate(bounds[1:]))
    return [(skipped, text) for skipped, text in parts if len(text) < LARGEST_PART]


def check_syntax(script: str, starts: "list[int]") -> None:
    skipped = 0
    try:
        with open(script, "rb") as source:
            for skipped, text in parts_of(source.read(), starts):  # noqa: B007
                compile(text, script, "exec", dont_inherit=True)
    except SyntaxError as error:
        say("syntax_line", str(skipped + (error.lineno or 1)))
        say("syntax_error", ascii(error.msg)[1:-1])
    except ValueError as error:
        say("syntax_line", "1")
        say("syntax_error", str(error))
    except (MemoryError, RecursionError):
        say("syntax_line", "1")
        say("syntax_error", "an expression in it is too long or nested too deeply")


def describe(environment: str) -> None:
    import _imp
    import site

    say("version", ".".join(map(str, sys.version_info[:3])))
    say("abi_flags", sys.abiflags)
    say("path", sys.executable)
    say("executable", os.readlink("/proc/self/exe"))
    say("base_prefix", sys.base_prefix)
    say("standard_library", *sys.path)
    say("extension_suffix", *_imp.extension_suffixes())
    say("builtin", *sys.builtin_module_names)
    say("user_site", site.getusersitepackages())
    if environment:
        # As site.venv() does. Debian's site module looks at these to choose its paths.
        sys.prefix = sys.exec_prefix = environment
        say("site", *site.getsitepackages([environment]))
    say("base_site", *site.getsitepackages([sys.base_prefix, sys.base_exec_prefix]))


describe(sys.argv[1])
if sys.argv[2]:
    check_syntax(sys.argv[2], [int(line) for line in sys.argv[3].split()])
# An orderly exit would take a tenth of the whole time.
sys.stdout.buffer.flush()
os._exit(0)
