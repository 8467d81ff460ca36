"""The sources within a camera, the shortcuts that they offer a model, and moving photographs."""
