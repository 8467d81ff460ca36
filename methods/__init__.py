"""Arrays in, arrays out: strategies, heads, thresholds, statistics. No Django, no torch."""
