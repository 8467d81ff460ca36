"""How many examples a property test draws."""

from hypothesis import settings


def examples(count):
    """`count` in a whole run. The quick run's profile draws fewer, and this shrinks in step."""
    return count * settings().max_examples // settings.get_profile("seeded").max_examples
