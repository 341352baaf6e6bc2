"""Makes `import mindspore` resolve to primir."""


def install() -> None:
    """To be written."""
