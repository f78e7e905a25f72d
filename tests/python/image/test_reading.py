"""imread and imdecode, from any path, thread or process."""

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from builds import needs_opencv
from child import output_of

pytestmark = needs_opencv

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), dtype=np.uint8)


@pytest.fixture
def png(tmp_path):
    path = tmp_path / "un été.png"
    Image.fromarray(PIXELS).save(path)
    return path


def test_every_form_of_call(png):
    file = png.read_bytes()
    out = mx.nd.empty(PIXELS.shape, dtype="uint8")
    mx.image.imdecode(file, out=out)
    symbol = mx.sym._internal._cvimdecode(mx.sym.var("file"))
    array = mx.nd.array(np.frombuffer(file, np.uint8), dtype="uint8")
    for image in (
        out,
        mx.img.imread(png),
        mx.image.imread(str(png), 1, False).flip(2),
        mx.nd._internal._cvimread(str(png)),
        *(mx.image.imdecode(kind) for kind in (bytearray(file), array.asnumpy(), array)),
        symbol.eval(file=array)[0],
    ):
        np.testing.assert_array_equal(image.asnumpy(), PIXELS, strict=True)


@pytest.mark.parametrize("name", ["RGB.jpg", "L.jpg", "CMYK.jpg", "RGB.png", "RGBA.png", "P.png"])
def test_pixels_are_those_of_the_reference(reference, tmp_path, name):
    path = str(tmp_path / name)
    Image.fromarray(PIXELS).convert(name.partition(".")[0]).save(path)
    for flag in (0, 1):
        theirs = reference("result = mx.image.imread(path, flag).asnumpy()", path=path, flag=flag)
        np.testing.assert_array_equal(mx.image.imread(path, flag).asnumpy(), theirs, strict=True)


def test_errors_name_the_file(png):
    png.write_bytes(png.read_bytes()[:100])
    with pytest.raises(mx.MXNetError, match=r"un été\.png: the PNG image is cut short"):
        mx.image.imread(png)
    with pytest.raises(mx.MXNetError, match=r"gone\.png: .*No such file"):
        mx.image.imread(png.with_name("gone.png"))


def test_reading_from_s3(s3, png):
    image = mx.image.imread(s3.put("photos/a.png", png.read_bytes()))
    np.testing.assert_array_equal(image.asnumpy(), PIXELS)
    batches = mx.image.ImageIter(1, (3, 20, 30), imglist=[[1, "a.png"]], path_root=s3.url("photos"))
    np.testing.assert_array_equal(next(batches).data[0].asnumpy()[0], PIXELS.transpose(2, 0, 1))


def test_threads_and_forks_use_opencv_at_once(png):
    script = f"""
        import os, signal, threading
        import mxnet.image  # Python cannot fork safely while another thread is importing.

        def work():
            image = mx.image.imresize(mx.image.imread({str(png)!r}), 300, 200, 2)
            return mx._core.encode_image(image.asnumpy(), ".jpg", 90)

        def keep_working():
            while not is_done:
                results.add(work())

        is_done, results = False, set()
        threads = [threading.Thread(target=keep_working) for _ in range(3)]
        for thread in threads:
            thread.start()
        statuses = set()
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(work() != work())
            statuses.add(os.waitpid(child, 0)[1])
        is_done = True
        for thread in threads:
            thread.join()
        print(statuses, len(results | {{work()}}))
    """
    assert output_of(script) == "{0} 1"


def test_opencv_is_loaded_on_first_use_and_starts_no_threads():
    script = """
        import os

        def state():
            return "libopencv" in open("/proc/self/maps").read(), len(os.listdir("/proc/self/task"))

        mx.image.CastAug()
        was_loaded, threads = state()
        mx._core.encode_image(np.zeros((2000, 2000, 3), np.uint8), ".jpg", 1, is_rgb=True)
        print(was_loaded, state() == (True, threads))
    """
    assert output_of(script) == "False True"
