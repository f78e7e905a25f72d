"""A pickle names a function by the private module that held it when it was written."""

import pickle
import pkgutil

import pytest

MOVED = {
    ("_checkpoint", "model"): "load_checkpoint load_params save_checkpoint",
    ("gluon._download", "gluon.utils"): "check_sha1 download",
    ("_ufunc_options", "util"): "np_ufunc_legal_option wrap_np_binary_func wrap_np_unary_func",
}


@pytest.mark.parametrize(
    ("stored", "public", "name"),
    [(*modules, name) for modules, names in MOVED.items() for name in names.split()],
)
def test_a_public_function_loads_by_its_stored_name(stored, public, name):
    loaded = pickle.loads(f"cmxnet.{stored}\n{name}\n.".encode())
    assert loaded is pkgutil.resolve_name(f"mxnet.{public}:{name}")
