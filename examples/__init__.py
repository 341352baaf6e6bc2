"""Models and programs that show how primir is used."""
