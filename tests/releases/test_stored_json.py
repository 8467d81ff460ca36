"""The JSON that each release stored loads into today's types, and is saved as it was."""

import json
import sqlite3
from contextlib import closing

import pytest
from django.apps import apps

from annotation.typed_json import TypedJSONField, as_json
from learning.models import Arrival, ModelVersion, RobustnessTest, SignOff
from tests.releases.test_releases import RELEASES

FIELDS = [
    field
    for model in apps.get_app_config("learning").get_models()
    for field in model._meta.fields
    # No kept release holds a sign-off or a robustness test. The latter has its own test below.
    # Arrivals are newer than any.
    if isinstance(field, TypedJSONField) and model not in (RobustnessTest, SignOff, Arrival)
]


def stored(release, table, column):
    address = f"{(release / 'home' / 'retiloop.sqlite3').resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        rows = database.execute(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL")
        return [value for (value,) in rows]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("field", FIELDS, ids=str)
def test_a_stored_value_is_saved_as_it_was_loaded(release, field):
    values = list(map(json.loads, stored(release, field.model._meta.db_table, field.column)))
    assert values
    for value in values:
        saved = as_json(field.to_python(value))
        if field.name == "recipes":  # A recipe that left out its defaults has them written out.
            assert all(new.items() >= old.items() for new, old in zip(saved, value, strict=True))
        else:
            assert saved == value


def test_a_robustness_result_in_the_first_releases_form_is_saved_as_it_was_loaded():
    estimate = {"value": 0.5, "low": 0.25, "high": 0.75, "n": 12}
    figures = dict.fromkeys(["auroc", "sensitivity", "specificity", "turned_away"], estimate)
    changes = dict.fromkeys(figures, estimate | {"p": 0.03}) | {"auroc": None}
    row = {"changed": 12, "figures": figures, "changes": changes}
    compressed = row | {"level": 25, "label": "25 kB", "kilobytes": 24}
    blurred = row | {"level": 3, "label": "3 × 3"}
    result = {
        "photographs": 12,
        "referable": 6,
        "patients": 12,
        "kilobytes": 410,
        "original": figures,
        "harms": [
            {"harm": "jpeg", "label": "JPEG compression", "levels": [compressed]},
            {"harm": "mean_blur", "label": "Mean blur", "levels": [blurred]},
        ],
    }
    loaded = RobustnessTest(result=result).result
    assert loaded.harms[0].levels[0].changes.sensitivity.p == 0.03
    assert as_json(loaded) == result


def test_the_first_releases_recipes_still_name_its_embeddings():
    field, release = ModelVersion._meta.get_field("recipes"), RELEASES[0]
    recipes = [
        {"preparation": "field-1"} | recipe  # As the second migration of `learning` leaves it.
        for value in stored(release, "learning_modelversion", "recipes")
        for recipe in json.loads(value)
    ]
    keys = {recipe.key for recipe in field.to_python(recipes)}
    assert keys == set(stored(release, "learning_shard", "recipe_key"))
