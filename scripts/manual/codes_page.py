"""docs/codes.md: each rule's explanation, with the messages that caption to it."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

from manual.asking import rules
from manual.messages import ROOT, messages

INTRODUCTION = """\
<!-- Written by scripts/update_manual.py from data/codes.toml and data/patterns. Edit those. -->

# Codes

Search this page for a few words of your error, or give the complete log to
[`gpuwhy explain`](logs.md), which also takes the other lines into account.
`gpuwhy explain CODE` prints a code's explanation.

Each message is listed under its likeliest cause, in the wordings that gpuwhy knows. `...` is text
that varies, and the names and numbers are examples.

| Code | Meaning |
|---|---|"""

# Messages, by the less likely causes that they have too.
Groups = dict[tuple[str, ...], list[str]]


def as_markdown(text: str) -> str:
    return re.sub(r"([*<`\[]|(?<![\w])_)", r"\\\1", text)


def wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def link(code: str) -> str:
    return f"[`{code}`](#{code})"


def symptoms(code: str) -> list[str]:
    """What `check` says that the program will print, in the code's own test."""
    report = ROOT / "tests/cli/snapshots" / f"{code}.txt"
    return re.findall(r'(?m)^ +symptom +"(.*)"$', report.read_text()) if report.exists() else []


def section(rule: dict[str, str], by_code: dict[str, Groups]) -> list[str]:
    groups = by_code.get(rule["code"], {})
    parts = [f"## {rule['code']}", f"**{as_markdown(rule['title'])}.**"]
    parts += (wrapped(as_markdown(each)) for each in rule["explanation"].split("\n\n"))
    for others, texts in sorted(groups.items(), key=lambda group: (len(group[0]), group[0])):
        caption = "Messages:"
        if others:
            caption = f"Messages that can also mean {' or '.join(map(link, others))}:"
        parts += [wrapped(caption), "\n".join(["```text", *dict.fromkeys(texts), "```"])]
    behind = [code for code in by_code if any(rule["code"] in others for others in by_code[code])]
    if behind:
        parts.append(wrapped(f"See also the messages of {', '.join(map(link, sorted(behind)))}."))
    listed = "\n".join(text for texts in groups.values() for text in texts)
    for symptom in symptoms(rule["code"]):
        if symptom not in listed + rule["explanation"]:
            parts.append(f"The program may also print: `{symptom}`")
    return parts


def codes_page(gpuwhy: Path) -> str:
    by_code: dict[str, Groups] = defaultdict(lambda: defaultdict(list))
    for text, (code, *others) in messages(gpuwhy):
        by_code[code][tuple(others)].append(text)
    every_rule = rules(gpuwhy)
    rows = (f"| {link(rule['code'])} | {as_markdown(rule['title'])} |" for rule in every_rule)
    parts = ["\n".join([INTRODUCTION, *rows])]
    for rule in every_rule:
        parts += section(rule, by_code)
    return "\n\n".join(parts) + "\n"
