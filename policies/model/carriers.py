"""Commands that run another command somewhere else: on a host, in a container or in a pod."""

import re

from policies.model.shell import Command
from policies.model.source import Value

CARRIERS = ("docker", "docker-compose", "podman", "kubectl", "oc", "ssh", "heroku", "fly", "flyctl")
_SSH_VALUED = "BbcDEeFIiJLlmOopQRSWw"


def carried_shell(command: Command) -> tuple[Value, ...]:
    """The words of the shell that it starts there, as `sh -c SCRIPT`, or nothing."""
    words = command.words
    if command.program in ("ssh", "sshpass"):
        start = next((index for index, word in enumerate(words) if word.text == "ssh"), 0)
        return _over_ssh(command._replace(words=words[start:]))
    if command.program == "gcloud" and "ssh" in command.args:
        return tuple(word for script in command.options("--command")[:1] for word in _bash(command, script))
    if command.program not in CARRIERS or not {"run", "exec"} & set(command.args):
        return ()
    for index, word in enumerate(words):
        if re.fullmatch(r"(--entrypoint=)?(/.*/)?(ba)?sh", word.text):
            flags = next((n for n in range(index + 1, len(words) - 1) if re.fullmatch(r"-\w*c", words[n].text)), 0)
            is_entrypoint = "--entrypoint" in word.text + words[index - 1].text
            shell = word._replace(text=word.text.rpartition("=")[2])
            if flags or command.stdin:
                return shell, *words[flags if flags and is_entrypoint else index + 1 :]
    return ()


def _bash(command: Command, script: Value) -> tuple[Value, ...]:
    return Value("bash", command.at), Value("-c", command.at), script


def _over_ssh(command: Command) -> tuple[Value, ...]:
    words, host = list(command.words[1:]), None
    while words and (words[0].text.startswith("-") or not host):
        word = words.pop(0)
        if not word.text.startswith("-"):
            host = word
        elif word.text[1:].isalpha() and word.text[-1] in _SSH_VALUED:
            del words[:1]
    if not words:
        return (Value("bash", command.at),) if host and command.stdin else ()
    if command.stdin and words[0].text.split()[:1] in (["bash"], ["sh"]):
        return tuple(word._replace(text=piece) for word in words for piece in word.text.split())
    return _bash(command, words[0]._replace(text=" ".join(word.text for word in words)))
