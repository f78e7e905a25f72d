"""Scripts that check their own results. Each library's may follow any other's in one process."""

# oneDNN, OpenBLAS and our own kernels, large enough for threads; then streams and OpenCV.
MXNET = """
import mxnet as mx
import numpy as np

pixels = np.random.default_rng(0).integers(0, 4, (8, 16, 64, 64)).astype("float32")
x = mx.nd.array(pixels)
sums = mx.nd.Convolution(x, mx.nd.ones((8, 16, 1, 1)), kernel=(1, 1), num_filter=8, no_bias=True)
assert (sums.asnumpy() == pixels.sum(1, keepdims=True)).all()
assert ((x * 2 + 1).asnumpy() == pixels * 2 + 1).all()
assert (x.astype("float16").astype("float64").asnumpy() == pixels).all()
matrix = pixels.reshape(512, -1).astype("float64")
wide = mx.nd.array(matrix, dtype="float64")
assert (mx.nd.dot(wide, wide.T).asnumpy() == matrix @ matrix.T).all()
assert mx.nd.linalg.potrf(mx.nd.eye(3) * 4).asnumpy().tolist() == (np.eye(3) * 2).tolist()

graph = mx.sym.load_json(mx.sym.LeakyReLU(mx.sym.var("x"), slope=0.5).tojson())
assert graph.eval(x=mx.nd.array([-3]))[0].asscalar() == -1.5
try:
    mx.nd.ones((2, 1234)) + mx.nd.ones((2, 5))
except mx.MXNetError as error:
    assert "1234" in str(error)
else:
    raise AssertionError("no error")

image = np.random.default_rng(1).integers(0, 256, (24, 32, 3), dtype="uint8")
record = mx.recordio.pack_img((0, 1, 0, 0), image, quality=3, img_fmt=".png")
decoded = mx.image.imdecode(mx.recordio.unpack(record)[1], to_rgb=False)
assert (decoded.asnumpy() == image).all()
assert (mx.image.imresize(decoded, 16, 12, interp=0).asnumpy() == image[::2, ::2]).all()
"""

# MKL, oneDNN and OpenMP; then streams, locales and regular expressions of its C++ library.
TORCH = """
import torch

torch.set_num_threads(3)
ones = torch.ones(8, 16, 64, 64)
assert (torch.nn.functional.conv2d(ones, torch.ones(8, 16, 3, 3)) == 144).all()
assert (ones.reshape(512, -1) @ ones.reshape(-1, 512) == 1024).all()
assert (ones + 1).sum() == 2 * ones.numel()
assert "OpenMP" in torch.__config__.parallel_info()
graph = torch.jit.CompilationUnit("def f(x):\\n  return x * 1234.5\\n").f.graph
assert "1234.5" in str(graph)
torch._C.FileCheck().check_regex("12[0-9]+[.]5").run(str(graph))
try:
    torch.ones(2, 1234) + torch.ones(2, 5)
except RuntimeError as error:
    assert "1234" in str(error)
else:
    raise AssertionError("no error")
"""

OPENCV = """
import cv2
import numpy as np

cv2.setNumThreads(3)
photo = np.random.default_rng(2).integers(0, 256, (600, 800, 3), dtype="uint8")
assert (cv2.imdecode(cv2.imencode(".png", photo)[1], cv2.IMREAD_COLOR) == photo).all()
assert (cv2.resize(photo, (400, 300), interpolation=cv2.INTER_NEAREST) == photo[::2, ::2]).all()
"""
