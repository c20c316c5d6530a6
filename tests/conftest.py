import os

import pytest
from hypothesis import settings

from tests.support import ROOT

os.environ["PATH"] = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]])
settings.register_profile("seeded", derandomize=True, max_examples=200, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every program is installed, so a skip means that something went unchecked."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="module")
def policed(tmp_path_factory):
    """A client of an API server in which a module installs its admission policies."""
    from tests.admission import Client
    from tests.servers import api_server

    with api_server(tmp_path_factory.mktemp("policed")) as server:
        yield Client(server)
