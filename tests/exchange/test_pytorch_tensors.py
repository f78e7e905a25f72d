"""Sharing memory with PyTorch. Without it, the file runs itself in an interpreter that has it."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mxnet import nd

DTYPES = ["float16", "bfloat16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]

if importlib.util.find_spec("torch") is None:

    def test_beside_pytorch():
        sys.path.insert(0, str(Path(__file__).parents[2] / "benchmark"))
        from peers import python_of

        command = [python_of("pytorch-beside"), "-m", "pytest", "-q", __file__]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

else:
    import torch

    @pytest.mark.parametrize("shape", [(2, 3), (), (0, 2)])
    @pytest.mark.parametrize("dtype", DTYPES)
    def test_every_dtype_goes_both_ways_without_a_copy(dtype, shape):
        tensor = torch.arange(np.prod(shape, dtype=int)).reshape(shape).to(getattr(torch, dtype))
        for source in (tensor, torch.utils.dlpack.to_dlpack(tensor)):
            array = nd.from_dlpack(source, copy=False)
            assert (array.shape, array.dtype) == (shape, nd.empty(1, dtype=dtype).dtype)
            assert np.asarray(array, np.float64).tolist() == tensor.double().tolist()
            for exported in (array, array.to_dlpack_for_write()):
                back = torch.from_dlpack(exported)
                assert back.dtype == tensor.dtype and torch.equal(back, tensor)
                assert tensor.numel() == 0 or back.data_ptr() == tensor.data_ptr()

    def test_views_keep_their_place():
        tensor = torch.arange(24.0).reshape(4, 6)
        for part in (tensor[1:], tensor.T, tensor[:, 1::2], tensor[0].expand(2, 6)):
            assert nd.from_dlpack(part).asnumpy().tolist() == part.tolist()
        nd.from_dlpack(tensor[2:])[1] = -1
        assert tensor[:, 0].tolist() == [0, 6, 12, -1]

    def test_the_two_libraries_take_turns_without_waiting():
        array = nd.ones((600, 600))
        tensor = torch.from_dlpack(array)
        products = []
        for _ in range(4):
            products.append(nd.dot(array, array))
            tensor += 1
            array *= 2
            assert tensor[-1, -1] == array[-1, -1].asscalar()
        assert [product.min().asscalar() for product in products] == [
            600 * value**2 for value in (1, 4, 10, 22)
        ]

    def test_either_side_may_go_first_and_at_exit():
        source = """if True:
            import torch
            from mxnet import nd
            tensor = torch.from_dlpack(nd.full(1 << 20, 2))
            array = nd.from_dlpack(torch.full((1 << 20,), 3.0))
            nd.zeros(1 << 20), torch.zeros(1 << 20)
            print(tensor.min().item(), array.min().asscalar())
            chain = nd.from_dlpack(torch.from_dlpack(array))
        """
        result = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
        assert (result.returncode, result.stdout, result.stderr) == (0, "2.0 3.0\n", "")
