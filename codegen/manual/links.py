"""Links are written to work in the repository. The site holds only pages, so each linked source file becomes one."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
TOP_PAGES = ("README.md", "CHANGELOG.md")

# Code is matched too, so that nothing inside it is taken for a link.
_CODE_OR_LINK = re.compile(r"^```.*?^```$|`[^`\n]*`|\]\((?!\w+:)(?P<path>[^)#]+)", re.MULTILINE | re.DOTALL)
_LANGUAGES = {".cc": "cpp", ".h": "cpp", ".md": "markdown", ".proto": "protobuf", ".py": "python", ".toml": "toml"}


def uri_of(path: Path) -> str:
    """Where the site has a file or a folder of the repository."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = os.path.relpath(path, ROOT)
    return name if name in TOP_PAGES else f"source/{name}.md"


def relinked(page: Path) -> tuple[str, dict[str, Path]]:
    """The text of a page for the site, and the sources that it links to, by their place on the site."""
    sources = {}

    def moved(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = (page.parent / match["path"]).resolve()
        uri = uri_of(target)
        if uri.startswith("source/"):
            sources[uri] = target
        return f"]({os.path.relpath(uri, Path(uri_of(page)).parent)}"

    return _CODE_OR_LINK.sub(moved, page.read_text()), sources


def source_page(path: Path) -> str:
    """A page that shows a file, or the files of a folder."""
    parts = [f"# `{path.relative_to(ROOT)}`"]
    for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
        if file != path:
            parts.append(f"## `{file.name}`")
        parts.append(f"````{_LANGUAGES.get(file.suffix, 'text')}\n{file.read_text(errors='replace')}\n````")
    return "\n\n".join(parts)
