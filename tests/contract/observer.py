"""Runs gpuwhy, and keeps the parts of its answers that a script may rely on. No wording is kept."""

import json
import shlex
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
# The ends of the paths that hold one of a fixed set of words.
ENUMERATED = (
    *(".schema", ".verdict", ".severity", ".confidence", ".kind", ".phase", ".found_by"),
    *(".on_disk", ".step", ".result"),
)
# The other labels of evidence are wording.
LABELS = ("symptom", "log")
# How the system's own libraries are found depends on the machine. Snapshots show these two.
OF_THE_MACHINE = ("ld.so.cache", "default")
# Kept of every run that has them.
OUTCOME = (".verdict", ".findings[].code", ".nodes[].findings[].code")


def released():
    return json.loads((HERE / "released.json").read_text())


def walk(value, path=""):
    """Gives each value in a JSON document with its path, such as .findings[].code."""
    yield path, value
    if isinstance(value, dict):
        for name, member in value.items():
            yield from walk(member, f"{path}.{'*' if path.endswith('.env') else name}")
    elif isinstance(value, list):
        for element in value:
            yield from walk(element, f"{path}[]")


def walk_schema(schema, root=None, path=""):
    """The same paths from a JSON Schema, each with its types and its enumerated values."""
    root = root or schema
    if "$ref" in schema:
        yield from walk_schema(root["$defs"][schema["$ref"].split("/")[-1]], root, path)
    types = schema.get("type", [])
    values = [*schema.get("enum", []), *([schema["const"]] if "const" in schema else [])]
    for name in [types] if isinstance(types, str) else types:
        yield path, name
    for value in values:
        yield path, TYPES[type(value)]
        yield path, f"={value}"
    inner = [(each, "") for each in schema.get("oneOf", []) + schema.get("anyOf", [])]
    inner += [(each, f".{name}") for name, each in schema.get("properties", {}).items()]
    inner += [(schema.get("items"), "[]"), (schema.get("additionalProperties"), ".*")]
    for each, step in inner:
        # A node's report is the same definition as a whole report.
        if isinstance(each, dict) and path + step != ".nodes[]":
            yield from walk_schema(each, root, path + step)


def form_of(text):
    if text.startswith("{"):
        return "json"
    if text.lower().startswith("<!doctype html"):
        return "html"
    if "<details>" in text or "```" in text:
        return "markdown"
    return "text" if text else "nothing"


class Observer:
    def __init__(self, python_folder):
        self.python_folder = python_folder
        # By scene, then by command line or question: what was seen, as words.
        self.answers = defaultdict(dict)
        # By kind of document: pairs of a path and a type, or of a path and "=VALUE".
        self.names = defaultdict(set)
        # By command.
        self.flags = defaultdict(set)
        self.errors = {}
        self.failures = {}
        self.scene = self.toy = None

    def play(self, scene, toy):
        self.scene, self.toy = scene.__name__, toy
        try:
            scene(toy, self)
        except Exception as error:  # It fails this scene's test, and leaves the others to run.
            self.failures[self.scene] = error

    def anywhere(self, text):
        return text.replace(str(self.toy.site), "SITE").replace(str(self.toy.root), "ROOT")

    def note(self, question, *answer):
        self.keep(question, [" ".join(map(str, answer))])

    def keep(self, question, answer):
        assert question not in self.answers[self.scene], question
        self.answers[self.scene][question] = [self.anywhere(each) for each in answer]

    def run(self, line, *, show=(), label="", file=None, pid=None, **variables):
        """Keeps the status, the form, the outcome, and the values at the paths in `show`.

        The report is read from `file` if one is named. `variables` hold for this run only.
        """
        words = shlex.split(line.replace("PID", str(pid)))
        usual = self.toy.variables
        self.toy.variables = usual | variables
        result = self.toy.run(*words)
        self.toy.variables = usual
        own = words[: words.index("--")] if "--" in words else words
        self.flags[words[0]] |= {word.partition("=")[0] for word in own if word.startswith("-")}

        text = result.text
        if file is not None:
            path = self.toy.root / file
            text = path.read_text() if path.exists() else ""
            path.unlink(missing_ok=True)
        seen = {f"status={result.status}", f"output={form_of(text)}"}
        if form_of(text) == "json":
            document, _ = json.JSONDecoder().raw_decode(text)
            self.add_names(words[0], document)
            kept = (*OUTCOME, *show)
            seen |= {f"{path}={value}" for path, value in walk(document) if path in kept}
        settings = [f"{name}={value}" for name, value in variables.items()]
        question = " ".join([*settings, line, *[f"# {label}"] * bool(label)])
        question = self.anywhere(question)
        self.keep(question, sorted(seen))
        self.errors[self.scene, question] = result.errors
        return result

    def add_names(self, command, document):
        if command == "snapshot":
            # What is in one depends on the machine. Its schema and a saved one stand for the rest.
            names = ("snapshot", "version", "checksum")
            document = {name: document[name] for name in names if name in document}
        for path, value in walk(document):
            self.names[command].add((path, TYPES[type(value)]))
            is_enumerated = path.endswith(ENUMERATED) and value not in OF_THE_MACHINE
            if is_enumerated or (path.endswith(".label") and value in LABELS):
                self.names[command].add((path, f"={value}"))
