"""The manual's links, command reference and diagrams agree with the files and the code."""

import re
from collections import Counter
from pathlib import Path

import pytest
from django.apps import apps

from docs import generate_commands

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yield the file and the anchor of each link within the repository."""
    for address in re.findall(r"\]\((?!https?://)([^)]+)\)", prose(page)):
        path, _, anchor = address.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


def test_each_environment_variable_has_one_meaning():
    settings = "".join(file.read_text() for file in ROOT.glob("retiloop/settings/*.py"))
    read = Counter(re.findall(r'setting\(\s*"(\w+)"', settings))
    assert max(read.values()) == 1, read.most_common(1)


def test_the_command_reference_is_current():
    written = generate_commands.PAGE.read_text(encoding="utf-8")
    assert written == generate_commands.reference(), "run python -m docs.generate_commands"


def test_each_line_of_the_data_model_is_a_key_of_that_cardinality():
    models = {model.__name__: model for model in apps.get_models()}
    page = (ROOT / "docs" / "data-model.md").read_text(encoding="utf-8")
    diagrams = re.findall(r"```mermaid\nerDiagram\n(.*?)```", page, re.S)
    lines = "".join(diagrams).splitlines()
    assert lines
    for line in lines:
        parent, drawn, child, _, name = line.split()
        key = models[child]._meta.get_field(name)
        cardinality = ("|o" if key.null else "||") + "--" + ("o|" if key.one_to_one else "o{")
        assert (key.related_model, cardinality) == (models[parent], drawn), line
