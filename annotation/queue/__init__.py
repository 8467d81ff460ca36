"""The queue: what is to be read, who reads it, and what their grades add up to."""
