"""The distribution's version and its command. The library itself is `import mxnet`.

These stand apart from it because Apache MXNet's wheels overwrite the folder `mxnet`.
"""

__version__ = "0.1.0"
