"""Folders and sheets on disk, and the import commands run on them."""

import io
import zlib
from dataclasses import dataclass

from django.core.management import CommandError, call_command

from tests.support.cast import as_file, speckles


def picture(name):
    """The bytes of a picture that only this name gives."""
    return as_file(speckles(zlib.crc32(name.encode()))).getvalue()


@dataclass
class Done:
    said: str
    failed: bool


class Desk:
    """Where somebody prepares files for a project."""

    def __init__(self, path, project):
        self.path, self.project = path, project

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def folder(self, *names, at="pictures"):
        for name in names:
            self.write(f"{at}/{name}", picture(name))
        return self.path / at

    def run(self, command, *arguments):
        output = io.StringIO()
        try:
            arguments = map(str, [self.project.slug, *arguments])
            call_command(command, *arguments, stdout=output, stderr=output)
        except CommandError as error:
            return Done(f"{output.getvalue()}{error}", failed=True)
        return Done(output.getvalue(), failed=False)

    def photographs(self, path, *flags, sheet=None, camera="eidon"):
        flags += ("--sheet", self.write("details.csv", sheet)) if sheet else ()
        return self.run("import_photographs", path, "--camera", camera, *flags)

    def grades(self, sheet, *flags):
        return self.run("import_grades", self.write("grades.csv", sheet), *flags)

    def details(self, sheet, *flags):
        return self.run("import_details", self.write("details.csv", sheet), *flags)

    def stored(self, *fields):
        """By name: one field, or several as a tuple."""
        rows = self.project.photographs.values_list("name", *fields)
        return {name: tuple(rest) if rest[1:] else rest[0] for name, *rest in rows}

    def answers(self, question="dr"):
        stored = self.stored("consensus__answers")
        return {name: answers.get(question) for name, answers in stored.items() if answers}
