"""The manual's Markdown as pages. They keep their files' names, so their links work as written."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import metadata
from pathlib import Path

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.anchors import anchors_plugin

FOLDER = Path(__file__).resolve().parents[1] / "docs"
"""It lies beside the packages, in a checkout and in an installed wheel alike."""
SERVED = {".md", ".conf", ".json", ".jpg", ".png", ".webp"}

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.use(anchors_plugin, max_level=6)


@dataclass(frozen=True)
class ManualPage:
    title: str
    sections: dict[str, str]
    """The headings of the second level, by anchor."""
    html: SafeString


@cache
def manual_files() -> dict[str, Path]:
    """By its address under the manual's, each file that may be served."""
    files = (file for file in FOLDER.rglob("*") if file.suffix in SERVED)
    return {file.relative_to(FOLDER).as_posix(): file for file in files}


@cache
def manual_page(file: Path) -> ManualPage:
    source = re.sub(r"\A<!--.*?-->", "", file.read_text(encoding="utf-8"), flags=re.S)
    tokens = _MARKDOWN.parse(source)
    title, sections = file.stem, {}
    for node in SyntaxTreeNode(tokens).walk(include_self=False):
        if node.tag == "h1":
            title = _text(node)
        elif node.tag == "h2":
            sections[str(node.attrs["id"])] = _text(node)
        elif node.tag in ("th", "td"):
            node.attrs.pop("style", None)  # The content security policy allows none.
        elif node.tag == "a" and _leaves_the_manual(file, str(node.attrs["href"])):
            del node.attrs["href"]
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return ManualPage(title, sections, mark_safe(html))


@cache
def manual_contents() -> dict[str, list[tuple[str, str]]]:
    """The README's table of the manual: by the reader's task, each page's title and address."""
    if (FOLDER.parent / "manage.py").exists():
        readme = (FOLDER.parent / "README.md").read_text(encoding="utf-8")
    else:
        readme = str(metadata("retiloop").json["description"])
    rows = re.findall(r"^\| (.+?) \| (\[.+) \|$", readme.partition("\n## Manual\n")[2], re.M)
    return {task: re.findall(r"\[(.+?)\]\(docs/(.+?)\)", links) for task, links in rows}


def _text(heading: SyntaxTreeNode) -> str:
    return "".join(node.content for node in heading.walk() if node.type in ("text", "code_inline"))


def _leaves_the_manual(file: Path, address: str) -> bool:
    """Whether it leads to another of the repository's files, which an installation lacks."""
    return address.startswith("../") and FOLDER not in (file.parent / address).resolve().parents
