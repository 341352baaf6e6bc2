"""Makes `import mindspore` resolve to primir, so that existing model files run unedited."""

from primir.compat._finder import install, uninstall

__all__ = ["install", "uninstall"]
