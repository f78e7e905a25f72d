"""mx.base, mx.engine, mx.error, mx.libinfo, mx.log and mx.util."""

import abc
import array
import ctypes
import os

import pytest

import mxnet as mx


def test_c_values():
    assert [mx.base.py_str(text) for text in mx.base.c_str_array(["a", "é"])] == ["a", "é"]
    assert mx.base.ctypes2buffer(mx.base.c_str("abc"), 2) == b"ab"
    values = array.array("f", range(6))
    pointer = ctypes.cast(mx.base.c_array_buf(mx.base.mx_float, values), mx.base.mx_float_p)
    mx.base.ctypes2numpy_shared(pointer, (2, 3))[1, 0] = 9
    assert list(values) == [0, 1, 2, 9, 4, 5]


def test_class_helpers():
    class Named(mx.base.with_metaclass(abc.ABCMeta, dict)):
        title = mx.base.classproperty(lambda cls: cls.__name__)

    assert (type(Named), Named.title, Named().title) == (abc.ABCMeta, "Named", "Named")
    assert issubclass(Named, dict)


def test_errors_are_registered_in_each_form(monkeypatch):
    monkeypatch.setattr(mx.base, "error_types", {})
    mx.error.register(KeyError)
    mx.error.register("Other", KeyError)
    assert mx.error.register("Third")(OSError) is OSError
    assert mx.base.error_types == {"KeyError": KeyError, "Other": KeyError, "Third": OSError}


def test_the_bulk_size_is_restored():
    with mx.engine.bulk(7):
        assert mx.engine.set_bulk_size(3) == 7
    assert mx.engine.set_bulk_size(0) == 0


def test_the_library_found_is_the_one_loaded():
    (path,) = mx.libinfo.find_lib_path()
    ctypes.CDLL(path, os.RTLD_NOLOAD)
    with pytest.raises(RuntimeError, match="libother"):
        mx.libinfo.find_lib_path("libother")


def test_a_logger_is_set_up_once(tmp_path):
    for _ in range(2):
        logger = mx.log.get_logger("once", tmp_path / "log", level=mx.log.INFO)
    logger.debug("quiet")
    logger.info("said")
    logger.handlers[0].close()
    assert (tmp_path / "log").read_text() == "said\n"


def test_setenv_reaches_the_settings():
    name = "MXNET_MKLDNN_ENABLED"
    mx.util.setenv(name, "0")
    assert (mx.util.getenv(name), mx.config.get(name)) == ("0", False)
    mx.util.setenv(name, None)
    assert (mx.util.getenv(name), mx.config.get(name)) == (None, True)
