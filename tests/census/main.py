"""Holds `check` against the real runs, and writes results.tsv. Arguments choose the subjects."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

from real_runs import MACHINES, install, on_machine, truth_of
from scores import score
from subjects import SUBJECTS

GPUWHY = Path(os.environ["GPUWHY_BUILD"]) / "gpuwhy"
RESULTS = Path(__file__).with_name("results.tsv")


def check(prefix, machine, **variables):
    done = on_machine(prefix, machine, GPUWHY, "--json", "program.py", **variables)
    report = json.loads(done.stdout)
    return " ".join([report["verdict"], *(each["code"] for each in report["findings"])])


def main(names):
    rows = []
    for name in names or SUBJECTS:
        prefix = install(name)
        for machine in MACHINES:
            truth = truth_of(name, machine)
            answers = [check(prefix, machine, GPUWHY_FILES_ONLY="1"), check(prefix, machine)]
            rows.append([name, machine, truth, *answers])
            print(*rows[-1], *{score(truth, each) for each in answers} - {"right"}, sep=" | ")
    for title, column in [("By the files alone", 3), ("With the data files", 4)]:
        print(f"{title}: {dict(Counter(score(row[2], row[column]) for row in rows))}")
    if not names:
        heading = ["subject", "machine", "real run", "by the files alone", "with the data files"]
        RESULTS.write_text("".join("\t".join(row) + "\n" for row in [heading, *rows]))


if __name__ == "__main__":
    main(sys.argv[1:])
