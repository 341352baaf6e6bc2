"""The mindcv model zoo: `record` observes real MindSpore, and `compare` holds primir to what it observed."""
