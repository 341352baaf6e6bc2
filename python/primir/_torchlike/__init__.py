"""Functions with PyTorch's names, signatures and semantics on our `Tensor`, eager or traced. None imports torch.

`functions` is `torch`, `functional` is `torch.nn.functional`, and `methods` has the methods that differ from those.
"""
