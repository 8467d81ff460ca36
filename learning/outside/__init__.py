"""Outside models: those that are known here only by their answers, which came in a sheet."""
