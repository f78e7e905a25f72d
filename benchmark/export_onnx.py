"""Writes a workload's PyTorch network as ONNX: `export_onnx.py WORKLOAD PATH`."""

from __future__ import annotations

import sys

import torch

from frameworks import pytorch_networks
from workloads import WORKLOADS


def main() -> None:
    name, path = sys.argv[1:]
    workload = WORKLOADS[name]
    network = pytorch_networks.build(workload.network).eval()
    inputs = (torch.from_numpy(workload.inputs()),)
    # Version 20 is the first in which GELU is one operator.
    torch.onnx.export(network, inputs, path, opset_version=20, dynamo=True, external_data=False)


if __name__ == "__main__":
    main()
