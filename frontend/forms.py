"""How forms are drawn, and the fields that several pages share."""

from typing import Any

from django import forms
from django.forms.renderers import DjangoTemplates

from annotation.protocols.schema import Protocol


class Renderer(DjangoTemplates):
    form_template_name = "frontend/parts/form.html"


class FormWithAdvanced(forms.Form):
    """Folds away the fields that only a specialist would change."""

    advanced: tuple[str, ...] = ()

    @property
    def opens_advanced(self) -> bool:
        """No error and no unsaved change is hidden."""
        return self.is_bound and not {*self.errors, *self.changed_data}.isdisjoint(self.advanced)


def reword_labels(form: forms.BaseForm, protocol: Protocol) -> None:
    for field in form.fields.values():
        field.label = field.label and protocol.reword(str(field.label))


class PercentField(forms.FloatField):
    """A number that is typed as a percentage and stored as a share from 0 to 1."""

    def __init__(self, *, least: float = 0, most: float = 100, **options: Any) -> None:
        super().__init__(min_value=least, max_value=most, **options)

    def prepare_value(self, value: Any) -> Any:
        return f"{value * 100:.4g}" if isinstance(value, int | float) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        """A third is shown as 33.33, and sending that back changes nothing."""
        return super().has_changed(self.to_python(self.prepare_value(initial)), data)

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else percent / 100
