"""Commands that run another command somewhere else: on a host, in a container or in a pod."""

from policies.model.shell import Command
from policies.model.source import Value

CARRIERS = ("docker", "docker-compose", "podman", "kubectl", "oc", "ssh", "heroku", "fly", "flyctl")
_SSH_VALUED = "BbcDEeFIiJLlmOopQRSWw"


def carried_shell(command: Command) -> tuple[Value, ...]:
    """The words of the shell that it starts there, as `sh -c SCRIPT`, or nothing."""
    if command.program == "ssh":
        return _over_ssh(command)
    if command.program not in CARRIERS or not {"run", "exec"} & set(command.args):
        return ()
    for index, word in enumerate(command.words[:-2]):
        flag = command.words[index + 1].text
        if word.text.rpartition("/")[2] in ("sh", "bash") and flag.startswith("-") and flag[1:].isalpha():
            return command.words[index:]
    return ()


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
    script = words[0]._replace(text=" ".join(word.text for word in words))
    return Value("bash", command.at), Value("-c", command.at), script
