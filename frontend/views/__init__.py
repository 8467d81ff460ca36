"""One module for each subject, each with its own forms and `urlpatterns`."""
