"""Labels on their way out: as tables, as a data set with pictures, and kept as snapshots."""
