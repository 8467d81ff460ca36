"""What `benchmarks.routes` fills in. Values go by the name of a field, and never by route.

A new route or command needs nothing here, unless it requires a field with a new name, for which
the first of its choices, a word or the number 1 will not do.
"""

from io import StringIO
from itertools import islice, product

from django.core.management import call_command
from knox.models import AuthToken

from annotation.models import Assignment, Photograph, Project, User
from annotation.protocols.files import built_in_source
from jobs.models import Job
from learning.analysis import errors
from learning.models import ModelVersion, Round
from learning.versions import predictions
from tests.support.cast import Person, as_file
from tests.support.screening import OVERRIDE, retina

MOST_ATTEMPTS = 30
SHEET_ROWS = 100


class OneOf(tuple):
    """Values that are tried in turn, until one is accepted."""

    __slots__ = ()


def known_values(folder):
    """For addresses, forms, calls and commands alike. Files are written into the folder."""
    project, version = Project.objects.get(), ModelVersion.objects.earliest("pk")
    photographs = version.camera.photographs.order_by("pk")
    some = [photographs.filter(state=state).first() for state in Photograph.State]
    some += photographs.filter(requests__readings__state="done", consensus=None)[:1]
    ids = [each.pk for each in some if each]
    ids += [each.photograph for each in errors.review(version).mistakes[:1]]
    predictions._score_vectors.cache_clear()  # Or the mistakes would have no first view.
    latest = Assignment.objects.filter(user__username="alice").order_by("-claimed_at")[:2]
    imports = project.imports.all()[:1]
    question = project.protocol.questions[0]
    rows = photographs.filter(consensus=None).values_list("name", flat=True)[:SHEET_ROWS]

    def file(name, content):
        (folder / name).write_bytes(content)
        return folder / name

    def sheet(name, **columns):
        lines = [["file", *columns], *([row, *columns.values()] for row in rows)]
        return file(name, "\n".join(map(",".join, lines)).encode())

    folder.mkdir(exist_ok=True)
    picture, scores = (
        file("new.jpg", as_file(retina(seed=0)).read()),
        sheet("scores.csv", referable="1"),
    )
    grades = sheet("grades.csv", **{question.name: question.values[0]})
    sheets = OneOf([grades, sheet("details.csv", site="north"), scores])
    return {
        **{"project": "study", "slug": "another"},
        **dict.fromkeys(["photograph_id", "photograph"], OneOf(ids)),
        **dict.fromkeys(["confirm", "yes"], True),
        **{"camera": "eidon", "camera_id": version.camera_id, "to": "kowa", "suffix": "csv"},
        **{"name": OneOf(["Snapshot", "dave"]), "role": "grader", "roles": ["grader"]},
        **{"readers": ["bob"], "sample": 200, "policy": "triple", "cause": "other"},
        **{"word": "erase", "ticked": OneOf(ids)},
        **{"reason": OneOf([OVERRIDE, "unsure"]), "answers": project.protocol.normal},
        **{"files": [picture], "path": picture, "sheet": sheets, "kind": "grades"},
        "file": picture,
        "manual_file": "commands.md",
        "source": f"{built_in_source(project.protocol.name)}# Another version.\n",
        "ids": list(photographs.values_list("pk", flat=True)[:SHEET_ROWS]),
        "patient": photographs[0].patient.identifier,
        "patient_id": photographs[0].patient_id,
        "id": OneOf(each.pk for each in [Round.objects.latest("pk"), *latest, *imports]),
        "key": OneOf(AuthToken.objects.values_list("token_key", flat=True)[:1] or ["none"]),
        "user_id": User.objects.get(username="dave").pk,
        "job_id": OneOf(Job.objects.order_by("-pk").values_list("pk", flat=True)[:5]),
    }


def for_commands(known, folder):
    """Their `file` is one to write, or else a sheet. Each attempt costs a start of Python."""
    bundle = folder / "model.safetensors"
    call_command("export_model", "study", bundle, camera=known["camera"], stdout=StringIO())
    few = {name: each for name, each in known.items() if name not in ("photograph", "sheet")}
    return few | {"file": OneOf([folder / "written.npz", *known["sheet"]]), "bundle": bundle}


def start_work(known):
    """A second state of the project, for what can only be cancelled, sent back or carried on."""
    maria, alice = (Person(User.objects.get(username=name), "study") for name in ("maria", "alice"))
    maria.post("photographs/set-aside/", {"ids": known["ids"][-1:]})
    maria.post("versions/1/robustness/"), maria.post("versions/1/robustness/cancel/")
    maria.post("versions/1/robustness/"), maria.post("rounds/", {"camera": known["camera"]})
    with known["sheet"][0].open("rb") as sheet:
        preview = {"kind": "grades", "sheet": sheet, "dry_run": True}
        maria.post("imports/", preview, format="multipart")
    maria.post("/api/v1/tokens/")
    alice.next()


def fillings(fields, required, known):
    """Values for these fields: all that are known, then the required, then those and one more.

    `fields` are described by name, as OpenAPI does it.
    """
    choices = {name: _choices(name, field, known) for name, field in fields.items()}
    required = [name for name in fields if name in required]
    optional = [name for name in fields if name in known and name not in required]
    groups = [optional, [], *([name] for name in optional)] if optional else [[]]
    for names in (required + group for group in groups):
        for values in islice(product(*(choices[name] for name in names)), MOST_ATTEMPTS):
            yield dict(zip(names, values, strict=True))


def _choices(name, field, known):
    allowed = [each for each in field.get("enum", []) if each]
    if name not in known:
        plain = {"boolean": True, "integer": 1, "number": 1, "array": [1], "object": {}}
        return allowed[:3] or [plain.get(field.get("type"), "word")]
    values = known[name] if isinstance(known[name], OneOf) else [known[name]]
    if allowed:
        return [each for each in values if each in allowed] or allowed[:3]
    return values
