"""The counts of docs/figures.md are those of the tree, and other pages only link to its figures."""

import csv
import re
from collections import Counter

import pytest

from breakages import BREAKAGES
from cases import CASES
from census.scores import score
from docs.manual import PAGES, ROOT, prose_of
from installs import INSTALLS
from requirements.test_against_packaging import CASES_OF_EACH, KINDS
from toolchains import COMBINATIONS

FIGURES = ROOT / "docs/figures.md"
FAULTY = [case for case in CASES if case.findings]
LOADER_TEST = (ROOT / "tests/loader/test_random_layouts.py").read_text()
LAYOUTS = int(re.search(r'"GPUWHY_LAYOUTS", "(\d+)"', LOADER_TEST)[1])
NUMBER = r"\d+(?:,\d{3})*"


def counts_under(heading):
    section = FIGURES.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    rows = re.findall(rf"(?m)^\| (.*?) \| ({NUMBER}) \|", section)
    return {label: int(count.replace(",", "")) for label, count in rows}


def test_the_counts_of_tests():
    assert counts_under("Test counts") == {
        "Real installs": len(INSTALLS),
        "Real installs from conda-forge": sum(name.startswith("conda") for name in INSTALLS),
        "Real cases": len(CASES),
        "Real cases with an error or a warning": len(FAULTY),
        "Of those, the ones whose failure rests on documentation alone": sum(
            bool(case.documented) for case in FAULTY
        ),
        "Healthy real cases": len(CASES) - len(FAULTY),
        "Real cases that compare the loaded libraries": sum(case.compare_loads for case in CASES),
        "Recordings": len(list(ROOT.glob("tests/recordings/*.json.gz"))),
        "Random layouts compared with glibc's loader": LAYOUTS,
        "Versions, specifiers and requirements compared with `packaging`": CASES_OF_EACH
        * len(KINDS),
    }


def test_the_counts_of_repairs():
    with (ROOT / "tests/real/repairs.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert {row["case"] for row in rows} == {case.name for case in FAULTY}
    ways = Counter(row["lasting repair"] for row in rows)
    assert counts_under("Repairs") == {
        "Repaired by `fix --apply`": ways["packages"] + ways["hook"] + ways["packages and hook"],
        "Repaired by a printed command": ways["its commands"],
        "Repair not installed": ways["only from another index"],
        "No repair exists": ways["none"],
        "Also started by `run`": sum(row["started under run"] != "-" for row in rows),
    }


def test_the_counts_of_repairs_of_whole_stacks():
    with (ROOT / "tests/real/harm.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) == len(BREAKAGES)
    outcomes = Counter(row["outcome"] for row in rows)
    assert counts_under("Repairs of whole stacks") == {
        "Repaired": outcomes["repaired"],
        "Cured for a launch by `run`": outcomes["launch"],
        "Refused, with nothing changed": outcomes["refused"],
        "Harmed": sum(
            int(row["and after"]) < int(row["modules that imported before"]) for row in rows
        ),
    }


def test_the_counts_of_builds():
    text, failing = FIGURES.read_text(), sum(bool(each.symptom) for each in COMBINATIONS)
    assert f"| {len(COMBINATIONS)}, of which {len(COMBINATIONS) - failing} succeed" in text
    assert f" of {failing} |" in text


@pytest.mark.parametrize("column", [1, 2])
def test_the_scores_of_the_census(column):
    rows = [
        line.split("\t") for line in (ROOT / "tests/census/results.tsv").read_text().splitlines()
    ]
    section = FIGURES.read_text().partition("\n## The census\n")[2].partition("\n## ")[0]
    stated = re.findall(r"(?m)^\| (.*?) \| (\d+) \| (\d+) \|", section)
    assert Counter(score(row[2], row[2 + column]) for row in rows[1:]) == Counter(
        {each[0].lower(): int(each[column]) for each in stated}
    )


def test_the_comparison_accounts_for_every_case_that_a_real_run_confirms():
    text = FIGURES.read_text()
    faulty, healthy = map(int, re.search(r"(\d+) with a fault, and (\d+) healthy", text).groups())
    left_out = re.search(r"not yet run, and left out: (\d+)", text)
    confirmed = sum(not case.documented for case in CASES)
    assert faulty + healthy + (int(left_out[1]) if left_out else 0) == confirmed


def test_the_readme_repeats_the_counts_exactly():
    readme = " ".join(prose_of(ROOT / "README.md").split())
    assert f"{LAYOUTS:,} random layouts" in readme
    assert f"{len(CASES)} cases" in readme


@pytest.mark.parametrize(
    "page", sorted(set(PAGES) - {FIGURES, ROOT / "README.md"}), ids=lambda page: page.name
)
def test_no_other_page_has_a_count_or_a_timing(page):
    things = "cases|installs|recordings|layouts|ms|MB/s|times faster"
    assert re.findall(rf"(?<![\w.]){NUMBER}\s+(?:\w+\s+)?(?:{things})\b", prose_of(page)) == []
