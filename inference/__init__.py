"""Pixels to decisions: backbones and bundles. Uses torch; knows no Django."""
