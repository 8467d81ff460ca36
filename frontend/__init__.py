"""Every page: views, templates and static files."""
