"""Measurements of primir beside its peers, and the corpus of models that they and the tests share."""
