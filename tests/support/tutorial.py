"""A reader who can do only what docs/tutorial.md says next."""

import io
import re
import shlex
from collections import deque
from contextlib import contextmanager

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from PIL import Image
from playwright.sync_api import expect

from tests.support.site import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
LOADED = """() => !document.querySelector("[hx-trigger='load']")
    && [...document.images].every(image => (image.loading = "eager") && image.complete)"""


def instructions(tree):
    """In order: each command, bold name of a control, italic text of a page, and screenshot."""
    for node in tree.walk():
        if node.type == "fence":
            yield "command", node.content.strip()
        elif node.type == "image":
            yield "screenshot", node.attrs["src"]
        elif node.type in ("strong", "em"):
            kind = "control" if node.type == "strong" else "text"
            yield kind, " ".join(child.content for child in node.children if child.content)


class Reader:
    """Acts on `page`, and fails as soon as the walk and the tutorial part ways.

    `home` stands for the reader's `~`.
    """

    def __init__(self, home, *, retakes_screenshots=False):
        text = TUTORIAL.read_text(encoding="utf-8")
        tree = SyntaxTreeNode(MarkdownIt().enable("table").parse(text))
        self.ahead, self.behind = deque(instructions(tree)), []
        self.code = {node.content for node in tree.walk() if node.type == "code_inline"}
        self.home, self.retakes_screenshots = home, retakes_screenshots
        self.page, self.is_repeating = None, False

    def _read(self, kind, words):
        if self.is_repeating:
            assert (kind, words) in self.behind
        else:
            said = self.ahead.popleft() if self.ahead else "nothing more"
            assert said == (kind, words), f"The tutorial says {said}, and the walk {kind, words}."
            self.behind.append(said)
        return words

    @contextmanager
    def again(self):
        """For "do the same", where the tutorial does not repeat its steps."""
        self.is_repeating = True
        yield
        self.is_repeating = False

    def given(self, words):
        """A value, key or path that the tutorial gives."""
        assert words in self.code, f"The tutorial does not give `{words}`."
        return re.sub(r"^~", str(self.home), words)

    def command(self, line):
        """Its arguments, as a shell would pass them to `./run`."""
        program, *arguments = shlex.split(self._read("command", line))
        assert program == "./run"
        return [re.sub(r"^~", str(self.home), argument) for argument in arguments]

    def press(self, name, within=None):
        scope, name = within or self.page, self._read("control", name)
        button, link = (scope.get_by_role(r, name=name, exact=True) for r in ("button", "link"))
        button.or_(link).click()

    def control(self, name, within=None):
        """What has this text, for a control that is neither a button, a link nor a field."""
        return (within or self.page).get_by_text(self._read("control", name))

    def field(self, label, within=None):
        """Its label may go on to explain it, after a colon."""
        pattern = re.compile(rf"^\s*{re.escape(self._read('control', label))}\s*(:|$)")
        return (within or self.page).get_by_label(pattern)

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(self.given(key))

    def see(self, words, within=None, minutes=3):
        found = (within or self.page).get_by_text(self._read("text", words)).filter(visible=True)
        expect(found.first).to_be_visible(timeout=minutes * 60_000)

    def screenshot(self, name, top=None):
        """`top` is scrolled to the top of the window."""
        if self.is_repeating:
            return
        file = TUTORIAL.parent / self._read("screenshot", f"screenshots/{name}")
        if self.retakes_screenshots:
            self.page.wait_for_function(LOADED)
            if top:
                top.evaluate("each => scrollBy(0, each.getBoundingClientRect().top - 70)")
            self.page.mouse.move(0, 0)
            shot = Image.open(io.BytesIO(self.page.screenshot(animations="disabled")))
            shot.convert("RGB").save(file, quality=80)
