"""The sidebar and its tabs, and the manual that each page links to."""

import re
from html import unescape
from urllib.parse import urljoin, urlsplit

import pytest

from frontend.manual import manual_files, manual_page
from frontend.navigation import HELP, OF_A_PROJECT, OF_THE_SERVER
from tests.integration.frontend.test_routes import World, routes
from tests.support.cast import PROLIFERATIVE
from tests.support.site import ROOT

TABS = [*(tab for task in OF_A_PROJECT for tab in task.tabs), *OF_THE_SERVER]


def links_in(page, name):
    """The labels in one of a page's navigations, with a star on the current one."""
    found = re.search(rf'<nav [^>]*aria-label="{name}".*?</nav>', page.text)
    links = re.findall(r'aria-current="(\w+)">(.*?)</a>', found[0] if found else "")
    return [
        " ".join(re.sub("<.*?>", " ", label).split()) + "*" * (current != "false")
        for current, label in links
    ]


def help_of(page):
    found = re.search(r'href="([^"]*)" target="_blank" rel="help"', page.text)
    return found and found[1]


def exists(address):
    path, _, anchor = address.removeprefix("/manual/").partition("#")
    file = manual_files().get(path)
    return bool(file) and (not anchor or f' id="{anchor}"' in manual_page(file).html)


def test_each_person_is_offered_their_own_tasks(study):
    assert links_in(study.alice.open(), "Project") == ["Overview*", "Grade", "Overruled grades"]
    assert links_in(study.alice.open(), "Related pages") == []
    assert links_in(study.carol.open(), "Project") == ["Overview*", "Adjudicate"]
    study.join("maria", "manager", "grader", "adjudicator")
    assert len(links_in(study.maria.open(), "Project")) <= 9


def test_a_page_is_under_the_tab_with_the_nearest_address(study):
    page = study.maria.open("import/history/")
    assert "Import and export*" in links_in(page, "Project")
    assert [tab for tab in links_in(page, "Related pages") if "*" in tab] == ["Earlier imports*"]
    page = study.maria.open(f"photographs/{study.add().pk}/")
    assert "Gallery*" in links_in(page, "Related pages")
    assert "Jobs*" in links_in(study.root.get("/jobs/"), "Related pages")
    assert links_in(study.maria.get("/jobs/"), "Related pages") == []


def test_urgent_findings_show_on_every_page_of_a_manager_and_on_none_of_a_grader(study):
    study.add()
    study.alice.grade(PROLIFERATIVE)
    assert "Overview 1 urgent" in links_in(study.maria.open("settings/"), "Project")
    assert "Urgent findings 1" in links_in(study.maria.open(), "Related pages")
    assert "urgent" not in study.bob.open().text


def test_all_help_leads_to_a_heading_of_the_manual():
    sections = [*HELP.values(), *(tab.help for tab in TABS)]
    assert [section for section in sections if not exists(section)] == []
    assert HELP.keys() - {name for name, _ in routes()} == set()


@pytest.mark.slow
def test_every_page_links_to_its_help(study):
    world, helps = World(study), {}
    for name, parameters in routes():
        if not name.startswith(("api:", "manual", "login")) and name != "protocol-preview":
            client = world.clients["alice" if name in ("grade", "review") else "root"]
            reply = client.get(world.address(name, parameters))
            is_page = reply.status_code == 200 and not reply.streaming
            if is_page and reply.content.startswith(b"<!DOCTYPE html>"):
                helps[name] = help_of(reply)
    assert len(helps) >= 45
    assert [name for name, address in helps.items() if not (address and exists(address))] == []
    assert helps["mistakes"] == "/manual/heatmaps.md#mistakes"
    assert helps["grade"] == "/manual/grading.md"
    assert helps["study"] == "/manual/quality.md#reader-studies"


@pytest.mark.slow
def test_the_manuals_contents_links_anchors_and_pictures_work_as_served(study):
    listed = re.findall(r'<li><a href="(.*?)"', study.alice.get("/manual/").text)
    assert {page.name for page in ROOT.glob("docs/*.md")} <= set(listed)
    broken = []
    for name in (name for name in manual_files() if name.endswith(".md")):
        page = study.alice.get(address := f"/manual/{name}").text
        article = page[page.index("<article") :]
        for link in re.findall(r'<(?:a href|img src)="(.*?)"', article):
            if not urlsplit(link).scheme and not exists(urljoin(address, unescape(link))):
                broken.append((name, link))
    assert broken == []


def test_the_manual_serves_its_own_files_only(study):
    assert study.alice.get("/manual/screenshots/grading.jpg")["Content-Type"] == "image/jpeg"
    assert study.alice.get("/manual/nginx.conf")["Content-Type"] == "text/plain"
    for other in ("generate_commands.py", "../README.md", "benchmarks/", "absent.md"):
        assert study.alice.get(f"/manual/{other}").status_code == 404


def test_markup_in_the_manual_stays_text(tmp_path):
    file = tmp_path / "page.md"
    file.write_text("<!-- A note. -->\n# The `x` page\n<b>[code](../run)\n\n| a |\n|--:|\n| 1 |\n")
    page = manual_page(file)
    assert page.title == "The x page"
    assert "&lt;b&gt;<a>code</a>" in page.html
    assert [each for each in ("A note", "style=") if each in page.html] == []
