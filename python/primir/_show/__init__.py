"""What `primir show` tells about a model: its layers and their costs, as text or as a page."""
