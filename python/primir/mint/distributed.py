"""What a program asks to learn that it runs on one device."""

__all__ = ["is_initialized"]


def is_initialized() -> bool:
    """False, since no group of processes can be set up."""
    return False
