"""Loggers whose lines begin with the level, the time and the place."""

import logging
import warnings
from logging import CRITICAL, DEBUG, ERROR, INFO, NOTSET, WARNING

__all__ = ["CRITICAL", "DEBUG", "ERROR", "INFO", "NOTSET", "WARNING", "getLogger", "get_logger"]

_FORMAT = "%(levelname).1s%(asctime)s %(process)d %(pathname)s:%(funcName)s:%(lineno)d %(message)s"
_prepared: set[str] = set()


def get_logger(
    name: str | None = None,
    filename: str | None = None,
    filemode: str | None = None,
    level: int = WARNING,
) -> logging.Logger:
    """The logger of that name. The first call for a name sets its level and where it writes.

    It writes bare messages to `filename`, by default appending, or else full lines to stderr.
    Without a name, this is the root logger, which is left as it is.
    """
    logger = logging.getLogger(name)
    if name is None or name in _prepared:
        return logger
    handler: logging.Handler
    if filename:
        handler = logging.FileHandler(filename, filemode or "a", encoding="utf-8")
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(_FORMAT, "%m%d %H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(level)
    _prepared.add(name)
    return logger


def getLogger(
    name: str | None = None,
    filename: str | None = None,
    filemode: str | None = None,
    level: int = WARNING,
) -> logging.Logger:
    """The old name of `get_logger`."""
    warnings.warn("getLogger is the old name of get_logger", DeprecationWarning, stacklevel=2)
    return get_logger(name, filename, filemode, level)
