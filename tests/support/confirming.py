"""Going through a correction's preview, as a manager does."""

import re


def confirmation_in(page):
    return re.search(r'name="confirmation"\s+value="([^"]+)"', page.text).group(1)


def confirm(person, page, **fields):
    """Ask for the preview, and press its button."""
    preview = person.send(page, **fields)
    return person.send(page, **fields, confirmation=confirmation_in(preview))


def confirm_by_api(person, address, **data):
    preview = person.post(address, data).json()
    reply = person.post(address, data | {"confirmation": preview["confirmation"]})
    assert reply.status_code == 202, reply.content
    return preview
