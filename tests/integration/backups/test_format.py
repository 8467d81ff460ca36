"""A backup's members and rows, as `tar` and every release read them."""

import gzip
import hashlib
import io
import json
import tarfile
from datetime import UTC, datetime

import pytest
from django.apps import apps

from annotation.models import Grade, Photograph
from retiloop.backups import tables
from retiloop.backups.archive import BLOCK, check_whole, new_archive
from tests.support.cast import MODERATE

AWKWARD = 'two\nlines, "quoted" \\ ], [ \u2028 é 𐐷'


def test_tar_reads_every_member_whatever_its_name_and_size(tmp_path):
    contents = {
        "files/empty": b"",
        "x" * 100: b"1" * tarfile.BLOCKSIZE,
        "y" * 101: b"2" * (2 * BLOCK + 1),
        "files/œil.jpg": b"3",
    }
    with new_archive(tmp_path / "backup.tar") as archive:
        for name, content in contents.items():
            assert archive.add(name, io.BytesIO(content)) == hashlib.sha256(content).hexdigest()
    check_whole(tmp_path / "backup.tar")
    with tarfile.open(tmp_path / "backup.tar") as tar:
        assert {member.name: tar.extractfile(member).read() for member in tar} == contents
        assert {member.mode for member in tar} == {0o600}


def test_a_file_that_shrinks_while_it_is_copied_stops_the_backup(tmp_path):
    class Shrinking(io.BytesIO):
        def read(self, size):
            self.truncate(3)
            return super().read(size)

    with pytest.raises(OSError, match="cut short"), new_archive(tmp_path / "backup.tar") as archive:
        archive.add("files/a.jpg", Shrinking(b"pixels"))
    assert not any(tmp_path.iterdir())


def test_each_line_is_a_row_as_the_models_read_it(study, monkeypatch):
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 2)
    study.add(name=AWKWARD, attributes={AWKWARD: AWKWARD})
    study.add_many(2)
    study.alice.grade(MODERATE, comment=AWKWARD, seconds=0.1 + 0.2)
    on_the_second = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    Photograph.objects.filter(name=AWKWARD).update(created_at=on_the_second)
    assert Grade.objects.get().comment == AWKWARD
    for table in apps.get_app_config("annotation").get_models():
        tables.dump(table, file := io.BytesIO())
        head, *rows = map(json.loads, gzip.decompress(file.getvalue()).splitlines())
        fields = [table._meta.get_field(name) for name in head["columns"]]
        read = [tuple(f.to_python(v) for f, v in zip(fields, row, strict=True)) for row in rows]
        assert read == list(table.objects.order_by("pk").values_list(*head["columns"]))
