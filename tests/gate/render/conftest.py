import os
import shlex
import shutil

import pytest

from tests.support import program


@pytest.fixture(params=["helm", "helm-3"])
def helm(request, tmp_path, monkeypatch):
    """Each major version of Helm in turn, as `helm`. Gives a function that counts how often it has been run."""
    folder, log = tmp_path / "bin", tmp_path / "helm.log"
    folder.mkdir()
    log.touch()
    real = shlex.quote(shutil.which(program(request.param)))
    (folder / "helm").write_text(f'#!/bin/sh\necho >> {shlex.quote(str(log))}\nexec {real} "$@"\n')
    (folder / "helm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: len(log.read_text())
