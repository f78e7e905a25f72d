"""The submodules that `import mxnet` leaves for their first use."""

import pytest

import mxnet as mx
from child import output_of


@pytest.mark.parametrize(("package", "one"), [("mxnet", "mod"), ("mxnet.gluon", "data")])
def test_each_is_loaded_by_its_first_use_whichever_comes_first(package, one):
    source = f"""
    import os, sys
    import {package} as package
    names = [name for name in dir(package) if name not in vars(package)]
    for name in names:
        if os.fork() == 0:
            module = getattr(package, name)
            assert module is sys.modules[module.__name__]
            os._exit(0)
        assert os.wait()[1] == 0, name
    print(*names)
    """
    assert one in output_of(source).split()


def test_a_star_import_brings_them():
    source = "from mxnet import *; print(mod.__name__, contrib.__name__, nd.__name__)"
    assert output_of(source) == "mxnet.module mxnet.contrib mxnet.ndarray"


def test_submodules_of_python_that_programs_count_on_mxnet_to_load_are_there():
    source = "import mxnet, importlib, multiprocessing as m; print(importlib.util and m.pool.RUN)"
    assert output_of(source) == "RUN"


def test_other_names_are_missing_as_usual():
    with pytest.raises(AttributeError, match="module 'mxnet' has no attribute 'modul'"):
        _ = mx.modul
