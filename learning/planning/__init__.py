"""The planner: how much grading is left until a camera's gate can answer."""
