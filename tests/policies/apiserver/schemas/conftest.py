import pytest

from tests.admission import Client, resource
from tests.servers import api_server


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("schemas")) as running:
        yield running


@pytest.fixture
def client(server):
    connected = Client(server)
    connected.create(resource("v1", "ServiceAccount", "default"))
    return connected
