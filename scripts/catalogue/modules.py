"""Writes data/modules.tsv. Of PyPI's popular numerical packages, and of what those require, it has
each whose latest wheel holds a module of the package's own name. A row has that module, and
`caps` if that release has an upper bound on a framework.

A module of another name is left out: the popular package that has it may be a fork, or unrelated.
"""

import argparse
import io
import json
import re
import urllib.error
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from packaging.utils import canonicalize_name

from pypi import RemoteFile, cached, fetch

DATA = Path(__file__).resolve().parents[2] / "data"
POPULAR = "https://hugovk.github.io/top-pypi-packages/top-pypi-packages.min.json"
FRAMEWORKS = {"torch", "torchvision", "torchaudio", "jax", "jaxlib", "tensorflow"}
NUMERICAL = {"numpy", "scipy", "transformers", *FRAMEWORKS}


def latest_release(api: str, name: str) -> dict[str, Any]:
    page = f"{api}/{name}/json"
    try:
        project = json.loads(fetch(page))
    except urllib.error.HTTPError as error:
        if error.code not in (403, 404):
            raise
        print(f"{name} is left out: {error}", flush=True)
        return {"requires": {}, "wheels": []}
    always = [each for each in project["info"]["requires_dist"] or [] if "extra ==" not in each]
    addresses = [urljoin(page, each["url"]) for each in project["urls"]]
    return {
        "requires": {canonicalize_name(re.split(r"[^\w.-]", each)[0]): each for each in always},
        "wheels": [each for each in addresses if re.search(r"(-any|linux.*x86_64)\.whl$", each)],
    }


def modules_in(wheel: str) -> list[str]:
    with zipfile.ZipFile(io.BufferedReader(RemoteFile(wheel), 1 << 16)) as archive:
        paths = [each.removesuffix("/__init__.py") for each in archive.namelist()]
    return sorted(filter(str.isidentifier, {each.removesuffix(".py") for each in paths}))


def caps_framework(release: dict[str, Any]) -> bool:
    bounds = [release["requires"].get(each, "").partition(";")[0] for each in FRAMEWORKS]
    # A bound on the next major release holds nothing back.
    return any(re.search(r"==|~=|<=?\s*[012]\.\d", each) for each in bounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--api", default="https://pypi.org/pypi")
    parser.add_argument("--popular", default=POPULAR, help="the list of the most downloaded")
    parser.add_argument("--cache", type=Path, default=Path("/var/tmp/gpuwhy-catalogue"))
    options = parser.parse_args()
    rows = json.loads(fetch(options.popular))["rows"]
    names: list[str] = [canonicalize_name(row["project"]) for row in rows]

    def release_of(name: str) -> Any:
        path = options.cache / "latest" / f"{name}.json"
        return cached(path, partial(latest_release, options.api, name))

    def modules_of(name: str) -> Any:
        path = options.cache / "modules" / f"{name}.json"
        return cached(path, partial(modules_in, releases[name]["wheels"][0]))

    with ThreadPoolExecutor(6) as pool:
        releases = dict(zip(names, pool.map(release_of, names), strict=True))
        numerical = {name for name in names if NUMERICAL & {name, *releases[name]["requires"]}}
        wanted = numerical.union(*(releases[name]["requires"] for name in numerical))
        chosen = [name for name in names if name in wanted and releases[name]["wheels"]]
        modules = dict(zip(chosen, pool.map(modules_of, chosen), strict=True))
    table = sorted(
        module + "\tcaps" * caps_framework(releases[name]) + "\n"
        for name in chosen
        for module in modules[name]
        if canonicalize_name(module) == name
    )
    (DATA / "modules.tsv").write_text("".join(table))


if __name__ == "__main__":
    main()
