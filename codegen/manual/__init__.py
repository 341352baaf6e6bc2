"""What the site of the manual has beyond docs/. mkdocs.yml names `hooks`."""
