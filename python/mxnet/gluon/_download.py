"""The name by which stored pickles know these functions."""

from .utils import check_sha1, download

__all__ = ["check_sha1", "download"]
