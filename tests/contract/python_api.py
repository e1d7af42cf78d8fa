"""Describes the public names of the Python package in a folder, without their annotations."""

import dataclasses
import importlib
import inspect
import sys
from unittest import mock


def describe(folder):
    with mock.patch.object(sys, "path", [str(folder), *sys.path]), mock.patch.dict(sys.modules):
        package = importlib.import_module("gpuwhy")
    return {name: parts_of(getattr(package, name)) for name in package.__all__}


def parts_of(value):
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    if inspect.isclass(value):
        return [base.__name__ for base in value.__mro__[1:-1]]
    parts = []
    for place, each in enumerate(inspect.signature(value).parameters.values()):
        kind = "keyword" if each.kind == each.KEYWORD_ONLY else f"{each.kind.description} {place}"
        parts.append(f"{each.replace(annotation=each.empty)} ({kind})")
    return parts
