"""Finds, opens and saves models: archives, run folders, saved folders and the ready ones."""
