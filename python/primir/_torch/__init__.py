"""The front end for PyTorch. This folder alone imports torch, and is loaded only for such a model."""
