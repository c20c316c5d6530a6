import pytest

from tests.admission import Client
from tests.objects import plain
from tests.servers import api_server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """For tests that install no policy, and leave only namespaces of their own and CRDs in example.com."""
    with api_server(tmp_path_factory.mktemp("shared")) as server:
        Client(server).create(plain("ServiceAccount", "default"))
        yield server


@pytest.fixture
def client(shared_server):
    return Client(shared_server)


@pytest.fixture(scope="module")
def policed(tmp_path_factory):
    """A client of an API server in which a module installs its admission policies."""
    with api_server(tmp_path_factory.mktemp("policed")) as server:
        yield Client(server)
