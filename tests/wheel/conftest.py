import pytest
from venvs import WHEEL, Venv


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The wheel and what it asks for, and nothing else. No test changes it."""
    return Venv(tmp_path_factory.mktemp("installed")).install(WHEEL)


@pytest.fixture
def venv(tmp_path):
    return Venv(tmp_path / "venv")
