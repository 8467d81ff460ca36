import io
import json
import shutil

import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from imaging.synthetic import draw_fundus
from learning.simulation import vectors

QUICKLY = ["--backbone", "resnet18.a1_in1k size=96", "--seeds", "1", "--batch-size", "5"]
QUICKLY += ["--studies", "3"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    rows = ["Picture,patient,dr"]
    for seed in range(24):
        draw_fundus(seed=seed, dr=seed % 2 * 4, size=128).save(folder / f"{seed}.jpg")
        rows.append(f"{seed},p{seed},{seed % 2 * 4}")
    shutil.copy(folder / "0.jpg", folder / "agrees.jpg")
    shutil.copy(folder / "1.jpg", folder / "differs.jpg")
    (folder / "broken.jpg").write_text("not a picture")
    rows += ["agrees,p2,0", "differs,p1,0", "broken,p3,0", "absent,p4,0"]
    (folder / "sheet.csv").write_text("\n".join(rows))
    return folder


def simulate(folder, out, *arguments, sheet="sheet.csv"):
    printed = io.StringIO()
    sheet = ["--sheet", folder / sheet, "--column", "Picture=file"]
    call_command("simulate", folder, "--out", out, *sheet, *QUICKLY, *arguments, stdout=printed)
    return printed.getvalue()


@pytest.mark.slow
def test_simulate_writes_curves_without_a_database_and_embeds_only_once(
    folder, tmp_path, monkeypatch
):
    printed = simulate(folder, tmp_path / "first")
    curves = json.loads((tmp_path / "first" / "curves.json").read_text())
    assert (curves["photographs"], curves["patients"], curves["labels"]) == (23, 22, [5, 10, 15])
    assert printed.count("Left out 1 row") == 3
    assert "Left out 2 rows for copies whose grades differ." in printed
    assert curves["strategies"].keys() == {"random", "omedal", "variance", "entropy", "coverage"}
    last = curves["strategies"]["omedal"]["auroc"][-1]
    assert last["low"] <= last["value"] <= last["high"]
    assert (last["n"], len(curves["strategies"]["omedal"]["labels_saved"])) == (5, 3)
    with Image.open(tmp_path / "first" / "curves.png") as plot:
        assert plot.width > 1000
    readings = {part: each["value"] for part, each in curves["study"]["readings"].items()}
    assert readings["all"] == pytest.approx(readings["training"] + readings["test"])
    assert f"all: {readings['all']:,.0f} (" in printed
    assert "Graders are wrong in 2% of readings." in printed

    monkeypatch.setattr(vectors, "ProcessPoolExecutor", None)
    (folder / "broken.jpg").unlink()
    printed = simulate(folder, tmp_path / "again", "--strategy", "omedal", "--pool", "100")
    assert "In 3 of the studies, test patients ran out" in printed
    again = json.loads((tmp_path / "again" / "curves.json").read_text())
    assert again["strategies"]["omedal"] == curves["strategies"]["omedal"]


@pytest.mark.parametrize(
    ("rows", "arguments", "why"),
    [
        ("Picture,dr\n0,0\n1,4", [], "There are 1 and 1"),
        ("Picture,dr\n0,0\n1,seven", [], "“seven” under “dr”"),
        ("Picture,patient\n0,a", [], "answers to"),
        ("", ["--prevalence", "8"], "between 0 and 1"),
        ("", ["--grader-error", "50%"], "from 0 to under 0.5"),
    ],
)
def test_simulate_refuses_before_it_embeds(folder, tmp_path, monkeypatch, rows, arguments, why):
    monkeypatch.setattr(vectors, "ProcessPoolExecutor", None)
    (tmp_path / "bad.csv").write_text(rows)
    with pytest.raises(CommandError, match=why):
        simulate(folder, tmp_path, *arguments, sheet=tmp_path / "bad.csv")
