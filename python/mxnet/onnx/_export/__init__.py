"""From a symbol and its parameters to an ONNX model. Only `files` imports `onnx`."""
