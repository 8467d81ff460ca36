"""Shapes that are drawn on photographs: their form, their place, their matching, and COCO files."""
