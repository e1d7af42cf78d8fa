"""The published JSON Schemas, made strict, so that a field which they lack fails a test."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

FOLDER = Path(__file__).resolve().parent.parent / "docs/schema"


def closed(schema):
    if "properties" in schema:
        schema["additionalProperties"] = False
    return schema


@cache
def validator(name):
    schema = json.loads((FOLDER / f"{name}.json").read_text(), object_hook=closed)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def valid(name, text):
    value = json.loads(text)
    validator(name).validate(value)
    return value
