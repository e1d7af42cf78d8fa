"""The phrases of data/patterns, spelt out as a program would print them, with their causes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from manual.asking import causes_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parent.parent.parent
PLACEHOLDER = re.compile(r"\{([^}]*)\}")
WITHOUT_A_CAUSE = ("fact", "aside", "crash", "gpu-works", "building", "wrapper")
# The others need fitting examples, which are in WELL_KNOWN.
LEFT_OUT = (*WITHOUT_A_CAUSE, "no-symbol", "no-version", "old-ptxas")
QUOTES = ("'", '"', "`")
MOST_SPELLINGS = 6
EXAMPLES = {
    "library": "libcudnn.so.8",
    "family": "cuDNN",
    "found": "8.3.2",
    "needed": "8.8.0",
    "status": "100",
    "number": "0",
    "asked": "96.00 MiB",
    "total": "23.64 GiB",
    "own": "22.90 GiB",
    "left": "41.50 MiB",
    "free": "41.50 MiB",
}
# Where what fills a placeholder decides the cause, or is what people search for.
WELL_KNOWN = [
    *(
        f"{name}: cannot open shared object file"
        for name in (
            *("libcuda.so.1", "libcudnn.so.9", "libcudnn_ops_infer.so.8", "libcublas.so.11"),
            *("libcublas.so.12", "libcublasLt.so.12", "libcudart.so.11.0", "libcudart.so.12"),
            *("libcusparse.so.11", "libcusparseLt.so.0", "libnccl.so.2", "libnvrtc.so.12"),
        )
    ),
    "libstdc++.so.6: version `GLIBCXX_3.4.30' not found",
    "libc.so.6: version `GLIBC_2.28' not found",
    "libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12",
    "libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
    "libcublas.so.11: symbol cublasLtGetStatusString version libcublasLt.so.11 not defined in file "
    "libcublasLt.so.11",
    "libtorch_cuda.so: undefined symbol: ncclCommRegister",
    "flash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
    "You are using ptxas 10.1.243, which is older than 11.1",
    "ModuleNotFoundError: No module named 'flash_attn'",
    "ImportError: cannot import name 'cached_download' from 'huggingface_hub'",
    "ops.cu:3:10: fatal error: THC/THC.h: No such file or directory",
]


def spell(phrase: str, variant: int, examples: dict[str, str]) -> str:
    braces = iter("{}" * len(phrase))

    def fill(placeholder: re.Match[str]) -> str:
        inside = re.sub(r"^[a-z_]+=", "", placeholder[1])
        if inside != placeholder[1] or "|" in inside:
            choices = inside.split("|")
            if "" in choices:
                # An optional part is shown at its longest, unless it is a lone quotation mark.
                return max((each for each in choices if each not in QUOTES), key=len)
            return choices[variant if variant < len(choices) else 0]
        return next(braces) if inside == "brace" else examples.get(inside, "...")

    return " ".join(
        PLACEHOLDER.sub(fill, phrase.replace("{...}", " ... ").replace("{start}", "")).split()
    )


def spellings(phrase: str, examples: dict[str, str]) -> list[str]:
    """Enough to show the choices once each. Those that differ only in punctuation are one."""
    found: dict[str, str] = {}
    for variant in range(MOST_SPELLINGS):
        text = spell(phrase, variant, examples)
        found.setdefault(re.sub(r"\W", "", text), text)
    return list(found.values())


def messages(gpuwhy: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    for path in sorted((ROOT / "data/patterns").glob("*.toml")):
        for pattern in tomllib.loads(path.read_text())["pattern"]:
            causes = ("harmless-message",) if pattern["means"] == "noise" else pattern.get("causes")
            for phrase in [] if pattern["means"] in LEFT_OUT else pattern.get("says", []):
                if causes:
                    yield from ((each, tuple(causes)) for each in spellings(phrase, {}))
                    continue
                # The code that reads this pattern decides, so gpuwhy is asked.
                filled = spellings(phrase, EXAMPLES)
                if decided := causes_of(gpuwhy, filled[0]):
                    yield from ((each, decided) for each in filled)
    yield from ((each, causes_of(gpuwhy, each)) for each in WELL_KNOWN)
