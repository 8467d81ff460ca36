"""Rounds, model versions, reports and screening, under /api/v1/."""
