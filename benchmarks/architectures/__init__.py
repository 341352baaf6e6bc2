"""Architectures beyond the corpus, as both of PyTorch's exporters write them."""
