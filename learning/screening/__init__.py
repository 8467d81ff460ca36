"""Screening on the server. Only `running` and `warm` load torch."""

KEPT_WARM = 4
"""How many models a worker keeps in memory. The one that was used longest ago makes way."""
