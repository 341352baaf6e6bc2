"""`check`, `compile` and `export`, for a model of any kind."""
