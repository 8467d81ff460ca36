"""Commands that measure speed, memory and model quality. Run one as `python -m benchmarks.NAME`."""
