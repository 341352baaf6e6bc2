"""The model zoos. For mindcv, `record` observes real MindSpore, and `compare` holds primir to what it observed.

`record_networks` and `check_networks` do the same for the shapes of mindyolo, mindocr and mindaudio.
"""
