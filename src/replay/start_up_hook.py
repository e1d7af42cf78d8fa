"""Repairs the start-up of GPU programs in this environment.

`gpuwhy fix --apply` wrote this file, and `gpuwhy fix --undo` takes it away. gpuwhy-hook.pth imports
it when Python starts. In the lists, paths start from this folder, and %20 is a space, as in a URL.
"""

from __future__ import annotations

import os
import sys

# Loaded in this order, just before the first import of any of the TRIGGERS.
PRELOADS: list[str] = []
TRIGGERS: list[str] = []
# In threes: a variable, the value that it must have to be changed, and its new value. "-" is unset.
SETTINGS: list[str] = []
# Put first in PATH.
TOOL_FOLDERS: list[str] = []
# Taken out of sys.path.
HIDDEN: list[str] = []


def unescaped(word: str) -> str:
    plain, *escapes = word.split("%")
    rest = b"".join(bytes.fromhex(each[:2]) + each[2:].encode() for each in escapes)
    return os.fsdecode(plain.encode() + rest)


def path_in(word: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(__file__), unescaped(word)))


def value_in(word: str) -> str | None:
    return unescaped(word)[1:] if word.startswith("=") else None


def change_variables() -> None:
    for at in range(0, len(SETTINGS), 3):
        name, when, value = SETTINGS[at], value_in(SETTINGS[at + 1]), value_in(SETTINGS[at + 2])
        if os.environ.get(name) != when:
            continue
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    for folder in map(path_in, TOOL_FOLDERS):
        path = os.environ.get("PATH", os.defpath)
        if path.split(":")[0] != folder:
            os.environ["PATH"] = folder + ":" + path


class BeforeImport:
    """An import finder that finds nothing, and only watches."""

    def __init__(self, preloads: list[str]) -> None:
        self.preloads = preloads
        self.hidden = set(map(unescaped, HIDDEN))

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # Python may add the user's site-packages after it has run this file.
        if self.hidden:
            sys.path[:] = [each for each in sys.path if os.path.abspath(each) not in self.hidden]
        if self.preloads and name in TRIGGERS:
            self.preload()

    def preload(self) -> None:
        preloads, self.preloads = self.preloads, []
        try:
            import ctypes

            for library in preloads:
                ctypes.CDLL(library)
        except (ImportError, OSError) as error:
            print(f"gpuwhy's start-up hook: {error}. See `gpuwhy fix`", file=sys.stderr)


def start() -> None:
    preloads = list(map(path_in, PRELOADS))
    if all(map(os.path.exists, [*preloads, *map(path_in, TOOL_FOLDERS)])):
        change_variables()
        sys.meta_path.insert(0, BeforeImport(preloads))


start()
