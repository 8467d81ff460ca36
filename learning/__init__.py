"""Rounds and model versions."""
