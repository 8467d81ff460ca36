"""Taking in photographs and sheets as clinics have them, for commands, the API and the page."""
