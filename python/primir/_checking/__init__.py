"""Reads model files into the checker, and turns what it finds into a report or an exception."""
