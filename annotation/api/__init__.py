"""The annotation half of /api/v1/."""
