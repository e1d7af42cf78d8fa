"""Seeded random layouts: gpuwhy must map the files that the real loader does, and fail as it."""

import os
import random
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from elf_files import has_namespaces, make_32_bit, make_foreign, placeholder
from layout import Layout, OldSymbolRule

LAYOUTS = int(os.environ.get("GPUWHY_LAYOUTS", "1000"))
NAMES = [f"lib{letter}.so.1" for letter in "abcde"]
FOLDERS = ["d0", "d1", "d2", "d3"]
SUBFOLDERS = {
    "x86_64": [
        "glibc-hwcaps/x86-64-v2",
        "glibc-hwcaps/x86-64-v3",
        "glibc-hwcaps/never",
        "tls",
        "x86_64",
    ],
    "aarch64": ["atomics", "aarch64/atomics", "glibc-hwcaps/never", "tls", "aarch64"],
}[subprocess.check_output(["cc", "-dumpmachine"], text=True).partition("-")[0]]
PROGRAMS = [
    {},
    {},
    {"rpath": "$ORIGIN/../d3"},
    {"rpath": "$ORIGIN/../d1:$ORIGIN/../d0"},
    {"runpath": "$ORIGIN/../d2:$ORIGIN/../d0"},
    {"rpath": "$ORIGIN/../d0:$ORIGIN/../d1:$ORIGIN/../d2", "needs": ("libe.so.1",)},
]
# One symbol, so that it does not matter which of several faults the loader names first.
DEFINES = "int shared(void) { return 1; }"
USES = [
    "int shared(void); int calls(void) { return shared() + 1; }",
    "int shared(void); void* points = shared;",
    "__attribute__((weak)) int shared(void); void* may_point = shared;",
]
VERSIONS = ["", "V1 { shared; };", "V1 { }; V2 { shared; } V1;", "V1 { shared; }; V2 { } V1;"]


def search_list(chance, root, separators=":"):
    def entry():
        folder = chance.choice([*FOLDERS, *FOLDERS, "absent"])
        forms = [f"$ORIGIN/../{folder}", f"${{ORIGIN}}/../{folder}/", f"{root}/{folder}", folder]
        return chance.choice([*forms, *forms, "$ORIGIN", f"{root}/$LIB", ""])

    return chance.choice(separators).join(entry() for _ in range(chance.randint(1, 4)))


def add_library(chance, layout, path, name):
    later = NAMES[NAMES.index(name) + 1 :]
    needs = chance.sample(later, min(len(later), chance.choice([0, 1, 1, 2])))
    options = {"needs": needs, "sources": [], "flags": []}
    if chance.random() < 0.05:
        needs.append(chance.choice([*NAMES[:-1], f"$ORIGIN/{NAMES[-1]}"]))
    if tag := chance.choice(["", "rpath", "rpath", "runpath", "runpath"]):
        options[tag] = search_list(chance, layout.root)
    if chance.random() < (0.8 if name == NAMES[-1] else 0.1):
        options |= {"sources": [DEFINES], "versions": chance.choice(VERSIONS)}
    elif chance.random() < 0.3:
        options["sources"] = [chance.choice(USES)]
        if name != NAMES[-1] and NAMES[-1] not in needs and chance.random() < 0.6:
            options["against"] = [placeholder(NAMES[-1], DEFINES, chance.choice(VERSIONS))]
    for flags, odds in [
        (["-z", "now"], 0.2),
        (["--hash-style=sysv"], 0.15),
        (["-z", "nodefaultlib"], 0.03),
        (["-z", "nodlopen"], 0.02),
        (["-z", "execstack"], 0.03),
    ]:
        options["flags"] += flags if chance.random() < odds else []
    soname = chance.choice([name] * 12 + ["", chance.choice(NAMES)])
    return layout.add(path, soname=soname, **options)


def add_file(chance, layout, path, name, earlier):
    full = layout.root / path
    full.parent.mkdir(parents=True, exist_ok=True)
    kind = chance.choices(
        [
            "library",
            "link",
            "hard link",
            "dead link",
            "loop",
            "text",
            "empty",
            "folder",
            "foreign",
            "32-bit",
        ],
        [60, 5, 2, 2, 2, 1, 1, 1, 2, 2],
    )[0]
    if kind in ("link", "hard link") and earlier:
        (os.symlink if kind == "link" else os.link)(chance.choice(earlier), full)
    elif kind in ("dead link", "loop"):
        full.symlink_to("gone" if kind == "dead link" else name)
    elif kind in ("text", "empty"):
        full.write_text("not a library\n" * 9 if kind == "text" else "")
    elif kind == "folder":
        full.mkdir()
    else:
        earlier.append(add_library(chance, layout, path, name))
        {"foreign": make_foreign, "32-bit": make_32_bit}.get(kind, lambda _: None)(full)


def run_layout(seed, root):
    chance = random.Random(seed)
    root.mkdir()
    layout = Layout(root)
    for name in NAMES:
        earlier = []
        places = {
            f"{folder}/{chance.choice(SUBFOLDERS)}" if chance.random() < 0.15 else folder
            for folder in chance.choices([*FOLDERS, *FOLDERS, "."], k=chance.randint(2, 4))
        }
        for place in sorted(places):
            add_file(chance, layout, f"{place}/{name}", name, earlier)
    layout.program = chance.choice(PROGRAMS)
    if chance.random() < 0.75:
        layout.variables["LD_LIBRARY_PATH"] = search_list(chance, layout.root, ":;")
    if chance.random() < 0.15:
        layout.variables["LD_PRELOAD"] = chance.choice(["", f"{root}/d0/", "d1/"]) + chance.choice(
            NAMES[2:]
        )
    if chance.random() < 0.05:
        layout.variables["LD_BIND_NOW"] = "1"
    if chance.random() < 0.1:
        layout.variables["GLIBC_TUNABLES"] = f"glibc.rtld.execstack={chance.randrange(4)}"
    cached = chance.sample(FOLDERS, chance.randint(1, 4))
    layout.cached_folders = cached if chance.random() < 0.3 and has_namespaces() else []
    steps = [
        (
            chance.randrange(-1, index),
            chance.choice(["", "", "", f"./{chance.choice(FOLDERS)}/"]) + chance.choice(NAMES),
            chance.choice(["n", "n", "g", "l", "gl"]),
        )
        for index in range(chance.randint(3, 7))
    ]
    try:
        results, _ = layout.run(*steps)
    except OldSymbolRule:
        results = ["old-rule"]
    except AssertionError as error:
        raise AssertionError(
            f"seed {seed} in {root}: {layout.variables} {layout.program} {steps}\n{error}"
        ) from error
    shutil.rmtree(root)
    return [result.split()[0] for result in results]


def test_random_layouts(tmp_path):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        layouts = pool.map(lambda seed: run_layout(seed, tmp_path / str(seed)), range(LAYOUTS))
        results = Counter(result for layout in layouts for result in layout)
    print(dict(results))
    assert results.pop("old-rule", 0) <= LAYOUTS / 50
    assert set(results) - {"stack"} == {"ok", "start", "not-found", "unusable", "version", "symbol"}
    assert results["ok"] > results.total() / 3
