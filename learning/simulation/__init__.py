"""Replaying the loop on a labelled folder, without a project."""
