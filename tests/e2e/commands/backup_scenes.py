"""What the tests do inside a site, several steps to a process. Each prints what it saw as JSON."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection

from annotation.grading.assignment import next_assignment
from annotation.grading.submission import submit_grade
from annotation.models import AuditEntry, Grade, Membership, Patient, Photograph, Project, User
from learning.models import Shard
from retiloop.backups import backing_up
from retiloop.backups.archive import new_archive
from retiloop.storage.folder import Folder
from tests.support.cast import NORMAL
from tests.support.contents import contents, stored_names

ERASED_ID = 9000
DISK_FULL = OSError(28, "No space left on device")


def run(*arguments):
    call_command(*map(str, arguments), stdout=io.StringIO())


def meanwhile(change):
    """Make the change from another connection, once the backup has begun to write tables."""
    dump, changes = backing_up.dump, [change]

    def interrupted(*arguments):
        with ThreadPoolExecutor() as other:
            while changes:
                other.submit(changes.pop()).result(timeout=20)
        dump(*arguments)

    return patch.object(backing_up, "dump", interrupted)


def grade_one():
    member = Membership.objects.get(user__username="dave")
    submit_grade(assignment=next_assignment(member), answers=NORMAL)
    connection.close()


def back_up_while_grading(path):
    before, grades = contents(), Grade.objects.count()
    with meanwhile(grade_one):
        run("backup", path)
    assert Grade.objects.count() == grades + 1
    return before


def first_backup(path):
    Patient.objects.create(pk=ERASED_ID, project=Project.objects.first(), group=0).delete()
    print(json.dumps(back_up_while_grading(path)))


def restore(path, then_back_up_to=None):
    run("restore", path)
    print(json.dumps(back_up_while_grading(then_back_up_to) if then_back_up_to else contents()))
    assert Patient.objects.create(project=Project.objects.first(), group=0).pk == ERASED_ID + 1
    for rewrite in (lambda: Grade.objects.update(comment="x"), AuditEntry.objects.all().delete):
        with pytest.raises(IntegrityError, match="append-only"):
            rewrite()
    run("verify")


def refusal(*arguments):
    with pytest.raises(CommandError) as refused:
        run(*arguments)
    return str(refused.value)


def fill_disk_at_the_originals(storage, name, content, save=Folder._save):
    """They come last, after every row and the other files."""
    if name.startswith("originals/"):
        raise DISK_FULL
    return save(storage, name, content)


def bad_restores(good):
    """Each is refused and leaves nothing, so that the good backup restores after them."""
    whole, path, said = Path(good).read_bytes(), settings.HOME / "bad.tar", {}

    def attempt(case, file=path):
        said[case] = refusal("restore", file)
        has_tables = User._meta.db_table in connection.introspection.table_names()
        assert (has_tables and User.objects.exists(), list(stored_names())) == (False, []), case

    middle = len(whole) // 2
    for case, content in {
        "cut off": whole[:middle],
        "one bit": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        "empty": b"",
        "a sheet": b"file,dr\na.jpg,0\n",
        "later format": whole.replace(b'"format": 1', b'"format": 7', 1),
    }.items():
        path.write_bytes(content)
        attempt(case)
    with new_archive(path) as archive:
        archive.add_manifest(migrations=[["annotation", "0999_to_come"]])
    attempt("later version")
    attempt("no file", settings.HOME / "absent.tar")
    with patch.object(Folder, "_save", fill_disk_at_the_originals):
        attempt("disk full", good)
    said["nothing to back up"] = refusal("backup", settings.HOME)
    run("restore", good)
    said["not empty"] = refusal("restore", good)
    print(json.dumps({"said": said, "contents": contents()}))


def awkward_backups(folder):
    """With a file deleted meanwhile, a full disk, a rotten or lost file, and older tables."""
    folder, said = Path(folder), {}
    with patch.object(backing_up, "dump", side_effect=DISK_FULL):
        said["disk full"] = refusal("backup", folder)
    said["no folder"] = refusal("backup", f"{folder}/unmounted/")
    assert list(folder.iterdir()) == []

    original = Path(Photograph.objects.first().original.path)
    original.write_bytes(original.read_bytes()[::-1])
    said["rotten"] = refusal("backup", folder / "rotten.tar")
    original.write_bytes(original.read_bytes()[::-1])

    first, second = Shard.objects.all()[:2]
    default_storage.delete(first.file.name)
    with meanwhile(lambda: Shard.objects.filter(pk=first.pk).delete()):
        run("backup", folder / "overtaken.tar")
    said["exists"] = refusal("backup", folder / "overtaken.tar")

    default_storage.delete(second.file.name)
    said["lost"] = refusal("backup", folder / "lacking.tar").replace(second.file.name, "SHARD")
    second.delete()

    before = contents()
    run("migrate", "otp_totp", "0002")
    run("backup", folder / "earlier.tar")
    print(json.dumps({"said": said, "contents": before}))
