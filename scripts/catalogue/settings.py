"""Which packages the catalogue holds, and what it keeps of each. See data/packages/README.md."""

import re
from pathlib import Path
from typing import Any

import tomllib

Settings = dict[str, dict[str, Any]]  # By the name on PyPI or conda-forge.

DATA = Path(__file__).resolve().parents[2] / "data"
REGISTRY = {
    path.stem: tomllib.loads(path.read_text()) for path in sorted(DATA.glob("packages/*.toml"))
}
PHASES = ("at_import", "at_first_use", "later")


def steps_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    return [step for phase in PHASES for step in entry.get(phase, [])]


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def questions_of(module: str, steps: list[dict[str, Any]]) -> dict[str, Any]:
    """The files that these steps look at, and the texts that they look for in them."""
    keep = [rf"{module}/__init__\.py"]
    literals: dict[str, list[str]] = {}
    mentions: dict[str, list[str]] = {}
    caller = ""
    for step in steps:
        for key in ("cuda_from_file", "cuda_from_links", "file", "load", "open"):
            for path in as_list(step.get(key, [])):
                if key != "open" or ("/" in path and not path.startswith("$")):
                    keep.append(re.escape(f"{module}/{path}"))
        if "after" in step:
            literals.setdefault(keep[-1], []).append(step["after"])
        if "extension" in step:
            caller = re.escape(step["extension"].replace(".", "/") + ".so")
            keep.append(caller)
        if "caller" in step:
            caller = rf"{module}\.libs/{re.escape(step['caller'])}.*"
            keep += [caller, rf"{module}\.libs/libcu.*"]
        if "cuda_from_mention" in step:
            mentions[caller] = sorted(step["cuda_from_mention"])
        if "cudnn" in step:
            mentions["libcudnn.*"] = ["libcudnn_"]
        if "load_for_cuda" in step:
            keep.append(rf"{module}/{re.escape(step['load_for_cuda'])}\d+\.so")
    return {"keep": "|".join(dict.fromkeys(keep)), "literals": literals, "mentions": mentions}


def settings_for(part: str) -> Settings:
    """`part` is "pypi" or "conda"."""
    groups = tomllib.loads((DATA / "catalogue/packages.toml").read_text())[part]
    for module, entry in REGISTRY.items():
        derived = questions_of(module, steps_of(entry)) if steps_of(entry) else {}
        groups += [derived | group for group in entry.get("catalogue", {}).get(part, [])]
    return {
        name + suffix: group
        for group in groups
        for name in group["names"]
        for suffix in group.get("suffixes", [""])
    }
