"""What `importlib.metadata` says of the package `mindspore`."""

import importlib.metadata
import os
from pathlib import Path

from primir.compat._sources import VERSION


class Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return f"Metadata-Version: 2.1\nName: mindspore\nVersion: {VERSION}\n" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / path
