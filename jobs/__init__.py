"""The job table and the one wrapper that runs a job."""
