"""Files to pixels: decode, orient, find the retinal field, render. No Django, no torch."""
