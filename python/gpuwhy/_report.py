"""A report as Python values, and as a notebook shows it."""

from __future__ import annotations

import html
import json
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import Literal

# Each can be read on a light and on a dark page.
COLOURS = {"error": "#e5484d", "warning": "#b7791f", "unknown": "#b7791f", "ok": "#2f9e44"}
HEADING = re.compile(rf"^({'|'.join(COLOURS)})(\[[a-z-]+\])?:", re.MULTILINE)


@dataclass(frozen=True)
class Finding:
    """One cause. `data` is the whole JSON object, with its evidence and fixes."""

    code: str
    severity: Literal["error", "warning", "note"]
    confidence: Literal["certain", "likely", "possible"]
    message: str
    subject: str | None
    framework: str | None
    data: dict[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Report:
    """What `check` found. It prints as `text`, and `data` is what `gpuwhy --json` gives."""

    verdict: Literal["ok", "warning", "broken", "unknown"]
    findings: tuple[Finding, ...]
    text: str
    data: dict[str, Any] = field(compare=False)

    def __bool__(self) -> bool:
        """True where the program's exit status is 0: no error, and nothing decisive unseen."""
        return self.verdict in ("ok", "warning")

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        text = HEADING.sub(
            lambda found: f'<b style="color: {COLOURS[found[1]]}">{found[0]}</b>',
            html.escape(self.text),
        )
        return f'<pre style="white-space: pre-wrap">{text}</pre>'


def parse_report(output: str) -> Report:
    data, end = json.JSONDecoder().raw_decode(output)
    findings = tuple(
        Finding(
            each["code"],
            each["severity"],
            each["confidence"],
            each["message"],
            each.get("subject"),
            each.get("framework"),
            each,
        )
        for each in data["findings"]
    )
    return Report(data["verdict"], findings, output[end:].strip("\n"), data)
