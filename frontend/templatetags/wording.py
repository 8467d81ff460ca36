"""The main target in the study's own words. Every template has these, without loading them."""

from django import template
from django.template.context import Context

register = template.Library()


@register.simple_tag(takes_context=True)
def reword(context: Context, sentence: str) -> str:
    """`{% reword "referable" %}` stands wherever a page would say that word."""
    return str(context["project"].protocol.reword(str(sentence)))


@register.simple_tag(takes_context=True)
def target_name(context: Context, key: str) -> str:
    return str(context["project"].protocol.target_name(key))
