"""The export page's forms for a camera's predictions and embeddings, and fields that all share."""

from typing import Any

from django import forms

from annotation.export.formats import FORMATS
from annotation.export.selection import Selection
from annotation.models import Camera, Project, Split, User
from learning.exports.embeddings import EmbeddingsExport
from learning.exports.predictions import PredictionsExport


def split_field() -> forms.ChoiceField:
    return forms.ChoiceField(choices=[("", "All"), *Split.choices], required=False)


def attributes_field() -> forms.CharField:
    widget = forms.TextInput({"placeholder": "Names, or “none”"})
    return forms.CharField(
        label="Attributes to include", required=False, max_length=2000, widget=widget
    )


class EmbeddingsForm(forms.Form):
    title, route = "Embeddings", "export-embeddings"
    about = (
        "For your own models: the numbers by which a network sums up each photograph of a camera, "
        "with the rows' names and the recipe, as a NumPy archive."
    )

    camera = forms.ModelChoiceField(Camera.objects.none(), to_field_name="slug", empty_label=None)
    split = split_field()
    pseudonyms = forms.BooleanField(
        label="Replace patient ids, file names and visits with pseudonyms", required=False
    )

    def __init__(self, data: Any, project: Project) -> None:
        super().__init__(data, auto_id=f"{self.route}-%s")
        camera = self.fields["camera"]
        assert isinstance(camera, forms.ModelChoiceField)
        camera.queryset = project.cameras.all()

    @property
    def selection(self) -> Selection:
        return Selection.among(self.cleaned_data | {"camera": ""})

    def export(self, actor: User) -> EmbeddingsExport | PredictionsExport:
        camera = self.cleaned_data["camera"]
        return EmbeddingsExport(actor=actor, camera=camera, selection=self.selection)


class PredictionsForm(EmbeddingsForm):
    title, route = "Predictions", "export-predictions"
    about = (
        "A model's probabilities for every photograph of its camera, and which of them it "
        "learned from. Those of test patients count as a look at the test set."
    )

    version = forms.IntegerField(
        label="Model number",
        required=False,
        min_value=1,
        widget=forms.NumberInput({"placeholder": "The newest"}),
    )
    format = forms.ChoiceField(choices={key: each.name for key, each in FORMATS.items()})
    attributes = attributes_field()
    field_order = ["camera", "version"]

    def export(self, actor: User) -> PredictionsExport:
        given = self.cleaned_data
        return PredictionsExport(
            actor=actor,
            camera=given["camera"],
            selection=self.selection,
            number=given["version"],
            format=given["format"],
        )
