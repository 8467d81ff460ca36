"""A page's links, and what a browser would send for each button of its forms."""

from dataclasses import dataclass, field
from html.parser import HTMLParser


@dataclass
class Form:
    attributes: dict
    sent: dict = field(default_factory=dict)
    """The values that the page gives, as a list for each name."""
    fields: dict = field(default_factory=dict)
    """Each visible field by name, in OpenAPI's words: `enum` holds its choices, if it has any."""
    required: set = field(default_factory=set)
    buttons: list = field(default_factory=list)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.links, self.forms, self.form, self.select, self.textarea = [], [], None, None, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        attributes = {name: value or "" for name, value in attributes}
        self.links += [attributes[name] for name in ("href", "hx-get") if attributes.get(name)]
        if tag == "form" and attributes.get("method") != "dialog":
            self.forms.append(form := Form(attributes))
            self.form = form
        elif not self.form or "disabled" in attributes:
            return
        elif tag == "button" and attributes.get("type") != "button":
            self.form.buttons.append(attributes)
        elif tag == "option" and self.select:
            self.form.fields[self.select]["enum"].append(value := attributes.get("value", ""))
            if "selected" in attributes or self.select not in self.form.sent:
                self.form.sent[self.select] = [value]
        elif tag in ("input", "select", "textarea") and "name" in attributes:
            self._add_field(attributes.get("type", tag), attributes["name"], attributes)

    def _add_field(self, kind, name, attributes):
        ticked = kind in ("checkbox", "radio")
        value = attributes.get("value", "on" if ticked else "")
        if kind == "select":
            self.select, self.form.fields[name] = name, {"enum": []}
        elif ticked:
            self.form.fields.setdefault(name, {"enum": []})["enum"].append(value)
        elif kind != "hidden":
            self.form.fields[name] = {"type": kind}
        if "checked" in attributes or not (ticked or kind in ("select", "file")):
            self.form.sent.setdefault(name, []).append(value)
        if "required" in attributes and not any(self.form.sent.get(name, [])):
            self.form.required.add(name)
        self.textarea = name if kind == "textarea" else None

    def handle_data(self, data):
        if self.textarea and data.strip():
            self.form.sent[self.textarea] = [data]
            self.form.required.discard(self.textarea)

    def handle_endtag(self, tag):
        if tag in ("form", "select", "textarea"):
            setattr(self, tag, None)
