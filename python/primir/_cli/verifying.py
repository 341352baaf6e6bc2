"""Reads the files of `primir verify`, and compares each model with what they state."""

import argparse
import contextlib
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from primir._base.errors import Error, FileError, UsageError
from primir._base.report import LABEL_WIDTH, counted, printable
from primir._checking.signature import Signature
from primir._cli.imports import own_imports
from primir._cli.models import load_model
from primir._cli.status import FINE, MODEL_AT_FAULT, complain
from primir._cli.terminal import print_findings

_LOADING_KEYS: dict[str, tuple[type, str]] = {
    "source": (str, "a string"),
    "given": (list, "a list of types"),
    "dims": (dict, "a table"),
    "values": (dict, "a table"),
    "args": (str, "a string"),
}
_KEYS = (*_LOADING_KEYS, "inputs", "outputs", "requires", "unchecked")


@dataclass(frozen=True)
class _Entry:
    source: str
    title: str
    """Tells it from other entries for the same model."""
    folder: Path
    options: argparse.Namespace
    signature: Signature


def _entry(table: dict[str, Any], path: str, number: int) -> _Entry:
    # A misspelt key would otherwise pass as a statement that holds.
    if unknown := [key for key in table if key not in _KEYS]:
        raise UsageError(f"there is no key {unknown[0]!r}, only {', '.join(_KEYS)}")
    if "source" not in table:
        raise UsageError("it needs a source, like 'model.onnx' or 'net.py:Net'")
    for key, (kind, wording) in _LOADING_KEYS.items():
        if key in table and not isinstance(table[key], kind):
            raise UsageError(f"{key} must be {wording}, not {table[key]!r}")
    try:
        words = shlex.split(table.get("args", ""))
    except ValueError as error:
        raise UsageError(f"cannot read args: {error}") from None
    options = argparse.Namespace(
        input=table.get("given", []), dim=table.get("dims", {}), values=table.get("values", {}), args=words
    )
    signature = Signature(table.get("inputs"), table.get("outputs"), table.get("requires"), table.get("unchecked", 0))
    title = printable(f"{table['source']} (model {number} of {path})")
    return _Entry(table["source"], title, Path(path).absolute().parent, options, signature)


def _entries(path: str) -> list[_Entry]:
    try:
        with open(path, "rb") as file:
            document = tomllib.load(file)
    except OSError as error:
        raise FileError(f"cannot read {path!r}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path!r} is no TOML file: {error}") from None
    tables = document.pop("model", None)
    if document or not tables or not isinstance(tables, list) or not all(isinstance(x, dict) for x in tables):
        raise UsageError(f"{path!r} must have a [[model]] table for each model, and nothing else")
    entries = []
    for number, table in enumerate(tables, 1):
        try:
            entries.append(_entry(table, path, number))
        except UsageError as error:
            raise UsageError(f"model {number} of {path}: {error}") from None
    return entries


def _verified(entry: _Entry) -> int:
    try:
        with contextlib.chdir(entry.folder), own_imports():
            report = load_model(entry.source, entry.options)[1]
    except Error as error:
        return complain(error, f"{entry.title}: ")
    if complaints := entry.signature.complaints(report):
        print_findings(f"{'model':{LABEL_WIDTH}}{entry.title}", *complaints, "")
    return MODEL_AT_FAULT if complaints else FINE


def verify(paths: Sequence[str]) -> int:
    """A model that cannot be read does not keep the others from being checked. The worst status counts."""
    entries = [entry for path in paths for entry in _entries(path)]
    statuses = [_verified(entry) for entry in entries]
    failed, models = len(statuses) - statuses.count(FINE), counted(len(statuses), "model")
    print_findings(f"failed: {failed:,} of {models}" if failed else f"ok: {models} as stated")
    return max(statuses)
