"""A project at a glance: its figures, each camera's model, and the one thing to do next."""
