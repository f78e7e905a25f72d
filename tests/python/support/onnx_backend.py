"""The importer as one of ONNX's back ends."""

import numpy as np
from onnx.backend.base import Backend, BackendRep

import mxnet as mx


class ImportedModel(BackendRep):
    def __init__(self, model):
        self.symbol, self.arguments, self.states = mx.onnx.import_model(model)
        stored = {tensor.name for tensor in model.graph.initializer}
        self.input_names = [info.name for info in model.graph.input if info.name not in stored]

    def bind(self, inputs, **options):
        arrays = [mx.nd.array(array, dtype=array.dtype) for array in map(np.asarray, inputs)]
        arguments = self.arguments | dict(zip(self.input_names, arrays, strict=True))
        return self.symbol.bind(mx.cpu(), arguments, aux_states=self.states, **options)

    def run(self, inputs):
        return [output.asnumpy() for output in self.bind(inputs, grad_req="null").forward()]


class ImporterBackend(Backend):
    @classmethod
    def prepare(cls, model, device="CPU"):
        assert cls.supports_device(device)
        return ImportedModel(model)

    @classmethod
    def supports_device(cls, device):
        return device == "CPU"
