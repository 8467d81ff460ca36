"""What `draw_pictures` refuses. The tutorial's test imports what it writes."""

import pytest
from django.core.management import CommandError, call_command


def test_a_folder_that_holds_anything_is_left_alone(tmp_path):
    (tmp_path / "grades.csv").write_text("mine")
    with pytest.raises(CommandError, match="is not empty"):
        call_command("draw_pictures", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CommandError, match="could not be written: Not a directory"):
        call_command("draw_pictures", tmp_path / "file")


def test_a_width_that_cannot_be_drawn_is_refused(tmp_path):
    with pytest.raises(CommandError, match="from 128 to 4,000"):
        call_command("draw_pictures", tmp_path, "--width", "0")
