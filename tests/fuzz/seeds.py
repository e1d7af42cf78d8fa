"""Writes each fuzz target's first inputs and its dictionary: seeds.py FOLDER [TARGET...]"""

import codecs
import random
import re
import struct
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
sys.path[:0] = [str(HERE.parent), str(HERE.parent / "cli")]

import elf_files  # noqa: E402
import log_forms  # noqa: E402
import log_stages  # noqa: E402
import logs as written_logs  # noqa: E402


def written(target):
    return (HERE / "seeds" / f"{target}.txt").read_bytes().removesuffix(b"\n").split(b"\n---\n")


def with_other_encodings(seeds):
    first = seeds[0].decode()
    return [*seeds, first.encode("utf-16"), first.replace("\n", "\r\n").encode("utf-8-sig")]


def binaries():
    entries = b"".join(
        struct.pack("<HHIQ8xHHIQQ", kind, 1, 48, 0, 2, 8, number, 0, flags)
        for kind, number, flags in [(2, 80, 0), (1, 90, 0x100000)]
    )
    fatbin = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    cache = b"glibc-ld.so.cache1.1" + struct.pack("<I24x", 2)
    cache += struct.pack("<iIIIQiIIIQ", 0x303, 109, 96, 0, 1 << 62, 0x303, 109, 108, 0, 0)
    cache += b"/a/x86-64-v3/liba.so\0"
    source = f"""
        extern int needed(void), data, own(void);
        int own(void) {{ return needed() + data; }}
        __attribute__((section(".nv_fatbin"))) const char code[] = {{{str(list(fatbin))[1:-1]}}};"""
    other = elf_files.placeholder("libb.so.1", "int needed(void) { return 0; }", "B { needed; };")
    small = ["-s", "-z", "noseparate-code", "-z", "norelro", "-z", "max-page-size=16"]
    libraries = [
        elf_files.library(
            elf_files.scratch_file(".so"),
            soname="liba.so.1",
            sources=[source],
            versions="A1 { own; }; A2 { code; } A1;",
            against=[other],
            flags=[*small, f"--hash-style={style}", "-z", binding],
            **{search: "$ORIGIN/../lib"},
        ).read_bytes()
        for style, binding, search in [("gnu", "now", "runpath"), ("sysv", "lazy", "rpath")]
    ]
    return [*libraries, fatbin * 2, cache, b"ld.so-1.7.0" + bytes(5) + cache]


def phrases():
    """Each message of data/patterns, with its holes filled."""
    words = {"library": "libcudnn.so.8", "file": "/a/libcublas.so.12", "family": "cuDNN"}
    words |= dict.fromkeys(["needed", "found", "driver_cuda", "torch_cuda", "capability"], "12.1")
    words |= dict.fromkeys(["asked", "total", "left", "room", "own", "own_total"], "1.50 GiB")
    words |= {"driver": "535.183.01", "who": "jax", "package": "torch", "brace": "{", "start": ""}

    def fill(hole):
        return hole[1].split("|")[0] if "|" in hole[1] else words.get(hole[1], "86")

    patterns = "".join(path.read_text() for path in sorted((ROOT / "data/patterns").glob("*.toml")))
    for phrase in re.findall(r'^(?:  |says = \[)"(.*)"[],]$', patterns, re.MULTILINE):
        yield re.sub(r"\{([^{}]*)\}", fill, phrase).replace('\\"', '"')


def logs():
    texts = [each[0] for each in (written_logs.FIVE | written_logs.OTHERS).values()]
    texts += [each[0] for each in log_stages.STAGES.values()]
    forms = [form(texts[0]) for name, form in log_forms.FORMS.items() if "long" not in name]
    return [*forms, *(f"{text}\n".encode() for text in [*texts, *phrases()])]


def records():
    trace = (
        "P,7,1,/env/bin/python,E,7,0,/bin/sh,D,7,0,/a,A,7,0,x.py,V,7,0,LD_PRELOAD=liba.so,O,7,0,,"
        "S,7,0,liba.so,T,7,4,/a/liba.so,O,7,1,/a/liba.so,F,8,7,1,S,8,0,libb.so,C,7,1,,"
    )
    journals = [path.read_bytes() for path in sorted(ROOT.glob("tests/cli/journal-*.txt"))]
    python = "Welcome\nversion,3.11.7,path,/env/bin/python,site,/a,site,/b,base_site,/c,"
    fields = [each.replace(",", "\0").encode() for each in (trace, python)]
    return [*written("records"), *journals, *fields]


def shell():
    scripts = sorted(ROOT.glob("tests/jobs/scripts/*.*"))
    return [*written("shell"), *(path.read_bytes() for path in scripts)]


def snapshots():
    recordings = """cpu-jax torch-without-cublas onnxruntime-overwritten cupy-13-beside-wheels
        torch-1.10-on-ampere ctranslate2-current conda-torch-1.11 tensorflow-2.19 old-cudnn-9
        bitsandbytes ptxas-12.4 E"""
    chance = random.Random(1)
    values = ["", "=", "+/..", "0", "1073741823", "[]", "{}", "99999999.9", "[{}]", "true"]

    def edit():
        return (
            f"{''.join(chance.choices('0123456789:;<=>?@ABCDEFG', k=7))} {chance.choice(values)}\n"
        )

    edits = [name + "\n" + "".join(edit() for _ in range(6)) for name in recordings.split()]
    return [b'{"snapshot": 1, "checksum": "0", "python": {}}', *map(str.encode, edits)]


# Each target's seeds, and the sources whose string literals are its dictionary.
TARGETS = {
    "binaries": (binaries, ["formats/elf/*"]),
    "python": (
        lambda: with_other_encodings(written("python")),
        ["formats/python/*", "../data/python.toml"],
    ),
    "packages": (
        lambda: written("packages"),
        [
            "formats/shell/command_line*",
            "formats/packaging/[cdipr]*",
            "formats/packaging/metadata*",
            "../data/tools.toml",
        ],
    ),
    "manifests": (
        lambda: with_other_encodings(written("manifests")),
        ["formats/packaging/manifest*", "../data/tools.toml"],
    ),
    "projects": (
        lambda: with_other_encodings(written("projects")),
        ["formats/packaging/[imu]*", "formats/python/setup*", "recipe/install*"],
    ),
    "logs": (logs, ["formats/logs/*", "logs/*", "../data/logs.toml"]),
    "records": (
        records,
        [
            "apply/journal_r*",
            "inventory/driver*",
            "remote/protocol*",
            "snapshot/redactor*",
            "../data/redaction.toml",
        ],
    ),
    "shell": (shell, ["formats/shell/*", "../data/launchers.toml"]),
    "snapshots": (snapshots, ["model/serialised_fields.hpp"]),
}


def dictionary(patterns):
    assert all(any((ROOT / "src").glob(each)) for each in patterns), f"{patterns} has gone stale"
    sources = [path.read_text() for each in patterns for path in (ROOT / "src").glob(each)]
    literals = re.findall(r'(?<!#include )(?<![\w\'])"((?:[^"\\\n]|\\.){1,40})"', "".join(sources))
    words = {
        codecs.escape_decode(each)[0] for each in literals if not re.search(r"\\[^nrtx\d]", each)
    }
    return "".join(
        '"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in sorted(words)
    )


def write(folder, target):
    seeds, sources = TARGETS[target]
    (folder / target).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / target / f"seed-{number}").write_bytes(seed)
    (folder / f"{target}.dict").write_text(dictionary(sources))


if __name__ == "__main__":
    for name in sys.argv[2:] or TARGETS:
        write(Path(sys.argv[1]), name)
