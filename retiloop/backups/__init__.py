"""Backing up, restoring and verifying. They work from the migrations, so they know every model."""
