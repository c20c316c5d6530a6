"""Runs another program."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence

from gate.errors import CannotCheck

TIMEOUT_SECONDS = 120


class MissingProgram(CannotCheck):
    pass


class ProgramFailed(CannotCheck):
    def __init__(self, program: str, said: str, output: bytes = b"") -> None:
        # Warnings come first, and Kustomize then names every folder on the way to the cause.
        gist = re.sub(r"(?m)^(?:# Warning:|WARNING:|level=WARN) .*|accumulat.*recursed accumulation of path ", "", said)
        super().__init__(f"`{program}` failed: {' '.join(gist.split())[:400]}")
        self.program, self.said, self.output = program, said, output


def run(words: Sequence[str], folder: str, env: Mapping[str, str] = {}) -> bytes:
    """Its output. When it fails, the error holds what it said."""
    try:
        done = subprocess.run(
            words,
            cwd=folder,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
    except FileNotFoundError as error:
        raise MissingProgram(f"`{words[0]}` is not installed") from error
    except OSError as error:
        raise CannotCheck(f"`{words[0]}` cannot be started: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise CannotCheck(f"`{words[0]}` did not finish in {TIMEOUT_SECONDS} seconds") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise ProgramFailed(words[0], said or f"exit status {done.returncode}", done.stdout)
    return done.stdout
