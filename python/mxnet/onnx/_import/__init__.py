"""Translates ONNX graphs into symbols. `node.py` says how to write a translator."""
