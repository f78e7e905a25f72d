"""Using a part that the build left out is an error that names it."""

import os

import pytest

import mxnet as mx
from child import output_of

# By what the error must advise.
USES = {
    "-DMXWEAVE_OPENCV=ON": "mx.image.imresize(mx.nd.ones((4, 4, 3)), 2, 2).asnumpy()",
    "-DMXWEAVE_CURL=ON": "mx.nd.load(url)",
    "-DMXWEAVE_MPI=ON": "mx._core.collectives.load_mpi()",
    "./run --cuda": "mx.nd.ones(1, mx.gpu()).asnumpy()",
}


@pytest.fixture
def without_plugins(tmp_path):
    """Variables that load the library from a folder in which it is alone."""
    library = tmp_path / "libmxnet.so"
    library.symlink_to(mx.libinfo.find_lib_path()[0])
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {library}"
    return {"LD_PRELOAD": preloaded, "MXWEAVE_PLUGIN_PATH": ""}


@pytest.mark.parametrize("option", USES)
def test_the_error_names_the_option_and_the_rest_works(without_plugins, web, option):
    script = f"""
        url = "{web.url}/a.params"
        try:
            {USES[option]}
        except mx.MXNetError as error:
            print(error)
        assert mx.nd.ones(3).sum().asscalar() == 3
    """
    assert option in output_of(script, **without_plugins)
