"""What the site adds to docs/. `./build.sh docs` builds the site itself, which needs MkDocs."""

import re

import pytest
import yaml

import primir
from codegen.manual import links, reference
from codegen.manual.links import DOCS, ROOT
from primir._cli.main import make_parser


def test_every_page_is_in_the_navigation():
    navigation = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
    pages = {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}
    assert pages - set(re.findall(r"[\w/-]+\.md", str(navigation))) == set()


def test_each_reference_has_its_page():
    assert set(reference.REFERENCES) == {f"reference/{page.name}" for page in DOCS.glob("reference/*.md")}


def test_the_reference_has_each_command_with_its_options():
    text = reference.commands()
    commands = re.findall(r"^    (\w+) ", make_parser().format_help(), re.MULTILINE)
    assert re.findall(r"^## primir (\w+)$", text, re.MULTILINE) == commands
    assert "simplify" in commands
    assert "--trust-labels" in text.partition("## primir simplify")[2]


def test_the_reference_has_each_name_of_primirs_own():
    names = set(re.findall(r"^::: .*\.(\w+)$", reference.python_api(), re.MULTILINE))
    assert {*primir.__all__, "InferenceSession", "register", "install"} - names == {"onnx"}
    assert "Tensor" not in names


def test_the_reference_has_the_model_api_with_its_defaults():
    text = reference.model_api()
    assert "- `Conv2d(in_channels, out_channels, kernel_size, stride=1, pad_mode='same'," in text
    assert "- `asnumpy()`" in text
    assert " at 0x" not in text


@pytest.mark.parametrize(
    ("page", "link", "expected", "source"),
    [
        ("README.md", "[a](docs/checking.md#sizes)", "[a](checking.md#sizes)", None),
        ("README.md", "[a](LICENSE)", "[a](source/LICENSE.md)", "LICENSE"),
        ("docs/tutorials/a.md", "[a](../../README.md)", "[a](../README.md)", None),
        ("docs/tutorials/a.md", "[`a`](../../examples/b)", "[`a`](../source/examples/b.md)", "examples/b"),
        ("docs/a.md", "[a](https://example.com) `f[0](../x)`", "[a](https://example.com) `f[0](../x)`", None),
        ("docs/a.md", "```python\nf[0](../x)\n```", "```python\nf[0](../x)\n```", None),
    ],
)
def test_a_link_leads_to_the_same_place_on_the_site(page, link, expected, source, tmp_path, monkeypatch):
    monkeypatch.setattr(links, "ROOT", tmp_path)
    monkeypatch.setattr(links, "DOCS", tmp_path / "docs")
    (tmp_path / "docs/tutorials").mkdir(parents=True)
    (tmp_path / page).write_text(link)
    text, sources = links.relinked(tmp_path / page)
    assert (text, [*sources.values()]) == (expected, [tmp_path / source] if source else [])
