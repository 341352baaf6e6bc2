"""Runs Python model code on symbolic tensors, and builds a graph of what it computes."""
