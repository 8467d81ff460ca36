"""Pixels to decisions: backbones and bundles. It knows no Django, and ONNX needs no torch."""
