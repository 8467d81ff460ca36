"""Whose picture each file is, by sheets, name patterns and tags. For imports and screening."""
