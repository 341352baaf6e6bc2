"""The functions that MkDocs calls while it builds the site."""

import logging
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, InclusionLevel

from codegen.manual.links import ROOT, TOP_PAGES, relinked, source_page
from codegen.manual.reference import REFERENCES

log = logging.getLogger("mkdocs.hooks")


def on_files(files: Any, config: Any) -> None:
    for name in TOP_PAGES:
        files.append(File.generated(config, name, abs_src_path=str(ROOT / name)))
    sources: dict[str, Path] = {}
    for file in files.documentation_pages():
        text, linked = relinked(Path(file.abs_src_path))
        for uri, path in linked.items():
            if path.exists() and path.is_relative_to(ROOT):
                sources[uri] = path
            else:
                log.warning("%s links to %s, which is not in the repository", file.src_uri, path)
        file.content_string = f"{text}\n{REFERENCES[file.src_uri]()}" if file.src_uri in REFERENCES else text
    for uri, path in sources.items():
        files.append(File.generated(config, uri, content=source_page(path), inclusion=InclusionLevel.NOT_IN_NAV))
