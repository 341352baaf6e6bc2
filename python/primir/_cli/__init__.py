"""The `primir` command. Each of its commands is a module with `add_to` and `run`."""
