"""Whether sources and shortcuts are found in mixtures of the real cameras, and in neither alone."""

import hashlib
import io
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.cameras import CAMERAS, DATA, parser_for, prepare
from imaging.decoding.picture_file import PictureFile
from imaging.field.outline import bounds
from imaging.render import examine
from imaging.traits import Traits, traits_of
from methods.decisions.gate import Criteria, judge
from methods.decisions.shortcuts import (
    Calls,
    Cases,
    Factor,
    Grouping,
    find_shortcuts,
    held_to_groups,
)
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, Examples
from methods.learners.registry import learner_named
from methods.learners.scale import Scale
from methods.sources.finding import find_sources
from methods.sources.signs import COMPONENTS, Signs, principal_components
from methods.stats.estimates import auroc

SIDE = 512
MIXTURE = {"idrid": (85, 15), "deepdrid": (12, 76)}
"""How many sick and healthy patients each camera gives."""
GATE = Criteria(sensitivity=0.95, specificity=0.8, lower_bound=0.85, referable_patients=50)


@dataclass(frozen=True, eq=False)
class Picture:
    camera: str
    name: str
    patient: int
    sick: bool
    grade: int
    frame: tuple[int, int]
    outline: list[int]
    traits: Traits
    vector: np.ndarray | None


def resized(image, outline):
    return image.resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def cropped(image, outline):
    """Cut to the field's bounding box, and stretched to the square."""
    box = tuple(np.multiply(bounds(outline), 2 * image.size))
    return image.resize((SIDE, SIDE), Image.Resampling.LANCZOS, box)


def masked(image, outline):
    """The largest disc within the field, so that nothing is left of the camera's own edge."""
    left, top, right, bottom = np.multiply(bounds(outline), 2 * image.size)
    x, y, radius = (left + right) / 2, (top + bottom) / 2, 0.48 * min(right - left, bottom - top)
    box = (x - radius, y - radius, x + radius, y + radius)
    disc = image.resize((SIDE, SIDE), Image.Resampling.LANCZOS, box)
    corners = Image.new("L", disc.size, 255)
    ImageDraw.Draw(corners).ellipse((6, 6, SIDE - 7, SIDE - 7), fill=0)
    disc.paste(0, mask=corners)
    return disc


def hazed(image, outline):
    """As through a cataract."""
    blurred = image.filter(ImageFilter.GaussianBlur(min(image.size) / 100))
    haze = blurred.convert("L").point(lambda level: 100 * (level > 15))
    return Image.composite(Image.new("RGB", image.size, (190, 160, 110)), blurred, haze)


def exported(picture, change, embed=None):
    """The picture as an export would hold it: changed, and saved with no metadata."""
    file, image = io.BytesIO(), Image.open(DATA / picture.camera / picture.name).convert("RGB")
    change(image, picture.outline).save(file, "JPEG", quality=92)
    facts, vector = examine(file), embed(file.getvalue()) if embed else None
    frame = facts.width, facts.height
    return replace(picture, frame=frame, outline=facts.outline, traits=facts.traits, vector=vector)


def embedded(cache, content):
    if not (file := cache / f"{hashlib.sha256(content).hexdigest()}.npy").exists():
        from inference.encoders.embedder import Embedder
        from inference.encoders.recipe import Recipe

        cache.mkdir(exist_ok=True)
        np.save(file, *Embedder(Recipe()).embed([partial(io.BytesIO, content)]))
    return np.load(file)


def pictures_of(camera, labels):
    from annotation.models import Photograph

    rows = Photograph.objects.select_related("consensus").in_bulk(labels.ids.tolist())
    for row, pk in enumerate(labels.ids.tolist()):
        if not np.isnan(sick := labels.truth[REFERABLE][row]):
            stored = rows[pk]
            grade = int(stored.consensus.answers["dr"])
            image = PictureFile(DATA / camera / stored.name).pixels(SIDE)
            yield Picture(
                *(camera, stored.name, labels.groups[row], sick == 1, grade),
                *((stored.width, stored.height), stored.outline),
                traits_of(image, stored.outline, device="", encoding="JPEG"),
                labels.vectors[row],
            )


def by_patient(pictures):
    patients = defaultdict(list)
    for each in pictures:
        patients[each.patient].append(each)
    return list(patients.values())


def first_patients(pictures, sick, healthy):
    """At most two pictures of each, as embedding is dear."""
    for kind, count in (True, sick), (False, healthy):
        alike = [p for p in by_patient(pictures) if any(each.sick for each in p) == kind]
        for patient in alike[:count]:
            yield from patient if len(patient) < 3 else (patient[0], patient[-1])


def grouping_of(pictures, patients):
    components = np.full((len(pictures), COMPONENTS), np.nan)
    if all(each.vector is not None for each in pictures):
        vectors = np.array([each.vector for each in pictures])
        components = principal_components(vectors[:500])(vectors)
    frames, outlines, traits = zip(*((p.frame, p.outline, p.traits) for p in pictures), strict=True)
    sources = find_sources(
        Signs.of(*[patients] * 2, np.array(frames), outlines, traits, components)
    )
    groups = np.full(len(pictures), len(sources))
    for number, source in enumerate(sources):
        groups[source.rows] = number
    names = [pictures[source.rows[0]].camera for source in sources]
    return Grouping(Factor.SOURCE, [*names, "none"], groups), sources


def trial(title, pictures, seeds, shares=(1, 0.8)):
    """For each seed and share of the patients, with their ids and without."""
    counts, signs, placed, alarms = [], set(), [], []
    for seed, share, has_ids in ((s, x, i) for s in seeds for x in shares for i in (True, False)):
        rng, patients = np.random.default_rng(seed), by_patient(pictures)
        chosen = rng.permutation(len(patients))[: round(share * len(patients))]
        drawn = [each for index in chosen for each in patients[index]]
        drawn = drawn if has_ids else [drawn[index] for index in rng.permutation(len(drawn))]
        rows = np.arange(len(drawn))
        ids = np.array([each.patient for each in drawn]) if has_ids else rows
        grouping, sources = grouping_of(drawn, ids)
        cases = Cases(rows, np.array([each.sick for each in drawn]), ids)
        alarms.append(bool(find_shortcuts([grouping], cases)))
        counts.append(len(sources))
        signs |= {str(sign) for source in sources for sign in source.told_by}
        if len(sources) > 1:
            cameras = np.array([each.camera for each in drawn])
            right = (np.unique(cameras[s.rows], return_counts=True)[1].max() for s in sources)
            placed.append(sum(right) / len(drawn))
    found = ", ".join(f"{n} in {counts.count(n)}" for n in sorted(set(counts)))
    purity = f"; at least {min(placed):.1%} with their own camera" if placed else ""
    print(
        f"{title} ({len(pictures)} photographs): alarms in {sum(alarms)} of {len(alarms)} runs; "
        f"sources: {found} {sorted(signs) or ''}{purity}",
        flush=True,
    )


def gate(outputs, pictures):
    """Ridge's out-of-fold scores, at the threshold that finds 96% of the sick photographs."""
    sick, patients = (
        np.array([getattr(p, name) for p in pictures]) for name in ("sick", "patient")
    )
    vectors = np.array([each.vector for each in pictures])
    examples = Examples(vectors, {REFERABLE: sick * 1.0}, patients, np.ones(len(sick), bool))
    examples = examples.on(Scale.of(vectors))
    referable = [each for each in outputs if each.name == REFERABLE]
    fit = fit_best(learner_named("ridge"), referable, examples, examples.where(slice(0))).fit
    scores = fit.out_of_fold[REFERABLE]
    cases = Cases(np.arange(len(sick)), sick, patients)
    calls = Calls(cases, scores >= np.quantile(scores[sick], 0.04), scores)
    pooled = judge(GATE, sick * 1.0, ~calls.referred, patients)
    shortcuts = find_shortcuts([grouping_of(pictures, patients)[0]], cases, calls, GATE)
    final = held_to_groups(pooled, shortcuts)
    print(f"Pooled: {figures(auroc(sick, scores, patients), pooled)}: {pooled.verdict}")
    for group in shortcuts[0].groups:
        print(f"  {group.name}: {figures(group.auroc, group)}: {group.verdict}")
    print(f"The gate's verdict: {final.verdict}")


def figures(area, rates):
    named = {"AUROC": area, "sensitivity": rates.sensitivity, "specificity": rates.specificity}
    return ", ".join(
        f"{name} {each.value:.3f} ({each.low:.3f}–{each.high:.3f}, n = {each.n})"
        for name, each in named.items()
    )


def main():
    arguments = parser_for(__doc__).parse_args()
    outputs, labels = prepare(arguments.home, "quick")
    cameras = {name: list(pictures_of(name, labels[name])) for name in CAMERAS}
    run = partial(trial, seeds=arguments.seeds)

    mixture = [each for name in CAMERAS for each in first_patients(cameras[name], *MIXTURE[name])]
    run("Mixture, as it is", mixture)
    run("Mixture, resized", squashed := [exported(each, resized) for each in mixture])
    run("Mixture, cropped to the field", [exported(each, cropped) for each in mixture])
    embed = partial(embedded, arguments.home / "shortcut-cache")
    run("Mixture, behind one mask", discs := [exported(each, masked, embed) for each in mixture])
    few = [each for patient in by_patient(cameras["deepdrid"])[-12:] for each in patient]
    third = [replace(exported(each, cropped), camera="third") for each in few]
    run("Mixture, resized, with a third source of 12 patients", squashed + third)

    for name, pictures in cameras.items():
        run(f"{name} alone", pictures, shares=(1, 0.5, 0.25))
        run(f"{name} alone, behind one mask", [each for each in discs if each.camera == name])
        run(f"{name}, grades 0, 3 and 4", [p for p in pictures if p.grade in (0, 3, 4)])
        some = first_patients(pictures, 40, 60)
        run(
            f"{name}, its sick hazed",
            [exported(p, hazed if p.sick else lambda image, _: image) for p in some],
        )

    sick_from_idrid = [
        *first_patients(cameras["idrid"], 1000, 25),
        *first_patients(cameras["deepdrid"], 15, 1000),
    ]
    gate(outputs, sick_from_idrid)


if __name__ == "__main__":
    main()
