"""Writes the type stubs of the package `mxnet`.

Most modules are annotated, and need none. Those that make names as they are imported, such as the
operators of `mx.nd`, get one that has their source's declarations (`source.py`), and then one for
each name that only the imported module has (`members.py`).
"""
