"""The words for each reason why a command does not start."""

from collections.abc import Iterator
from typing import get_args

from policies.model.process import Startup
from policies.model.repository import Model
from policies.model.source import one_per_line
from policies.model.startup.defect import Defect, Form, Missing, Program, Unrunnable
from policies.model.startup.survey import defects
from policies.rule import Finding

_IN_A_SHELL = 'Run it through a shell, as in `["sh", "-c", "exec ..."]`'
# For each kind, the cause and the fix.
_WORDS = {
    "one-word": (
        "a whole command line, starting with `{name}`, is given as one word and taken for the name of a file",
        "Make each word an item of the list, or put `sh` and `-c` before the line.",
    ),
    "variable": (
        "no shell expands `${name}` here, and `{detail}` gets it as it is written",
        _IN_A_SHELL + ", or write the value itself. In a manifest's `command` and `args`, `$({name})` is expanded.",
    ),
    "operator": ("no shell reads `{name}` here, and `{detail}` gets it as an argument", _IN_A_SHELL + "."),
    "joined-option": ("`{name}` and its value are one word, which `{detail}` does not split", "Join them with `=`."),
    "not-json": (
        "this list is not valid JSON, and is given to the shell with its brackets",
        "Put each word in double quotes, with commas between them and nothing after the `]`.",
    ),
    "after-script": ("`{name} -c` runs only the next word, and drops the rest", "Write the whole script as one item."),
    "shell-entrypoint": (
        "an `ENTRYPOINT` in shell form is given no arguments, and `CMD` or `args` is dropped",
        'Write it as a list: `ENTRYPOINT ["..."]`.',
    ),
    "shell-cmd": (
        "a `CMD` in shell form reaches the entrypoint's `{name}` as `/bin/sh -c ...`",
        'Write it as a list: `CMD ["..."]`.',
    ),
    "appended": (
        "the image's `ENTRYPOINT` stays, and `{detail}` gets `{name} ...` as further arguments",
        "Use `command` in the manifest, or `CMD` alone in the image.",
    ),
    "twice": ("the entrypoint is already `{name}`, which gets its own name as an argument", "Leave `{name}` out here."),
    "only-options": (
        "nothing comes before `{name}`, which is taken for the program; `args` replaces the whole of `CMD`",
        "Name the program too, or make it the image's `ENTRYPOINT`.",
    ),
    "not-passed-on": ("the entrypoint `{name}` never runs the command that it is given", 'End it with `exec "$@"`.'),
    "detaches": (
        "`{name} {detail}` goes to the background, and the first process ends",
        "Keep it in the foreground: leave out `--daemon` and `--detach`, and use `pm2-runtime` for `pm2 start`.",
    ),
    "no-program": ("the image has no program `{name}`", "Install it in the final stage, or use one that is there."),
    "no-shell": ("shell form needs `{name}`, which the image does not have", 'Write it as a list: `["...", "..."]`.'),
    "no-executable": ("`{name}` is not in the image{where}", "Copy it into the final stage, or correct the path."),
    "off-path": ("`{name}` is not in any folder of `PATH`", ""),
    "folder": ("`{name}` is a folder in the image", "Name the file in it, or copy the program to this very path."),
    "no-package": (
        "nothing installs `{detail}`, which the command needs",
        "Add `{detail}` to what the image installs.",
    ),
    "only-dev": (
        "`{name}` comes from `devDependencies`, which a production install leaves out",
        "Start the built files with `node`, or move `{detail}` to `dependencies`.",
    ),
    "mode": (
        "`{name}` is not executable{whom}",
        "Add `--chmod=755` to the `COPY`, or `chmod 755` it in a later `RUN`{in_git}.",
    ),
    "closed": (
        "user `{detail}` may not enter `{instead}`, which holds `{name}`",
        "Put it in `/app` or `/usr/local/bin`.",
    ),
    "crlf": (
        "`{name}` has CRLF line ends, and Linux takes the carriage return for part of the line",
        "Convert it to LF, and keep it so with `eol=lf` in .gitattributes.",
    ),
    "bom": ("`{name}` has a byte-order mark before its `#!`, which hides it", "Save it as UTF-8 without the mark."),
    "no-shebang": (
        "`{name}` does not start with `#!`",
        "Make its very first line `#!/bin/sh`, or its own interpreter.",
    ),
    "interpreter": (
        "`{name}` asks for `{detail}` in its first line, and the image does not have that",
        "Install it, or name an interpreter that the image has, such as `/bin/sh`.",
    ),
    "bashism": ("this image's `sh` is dash, which does not have {name}", "Run it with `bash`, or keep to POSIX `sh`."),
    "no-file": ("`{name}` is not in the image{where}", "Copy it into the final stage, or correct the path."),
    "no-module": (
        "the module `{name}` is not in the image{where}",
        "Copy it into the final stage, or correct its name.",
    ),
    "no-script": ("package.json has no script `{name}`", "Add it, or run one that is there."),
    "not-built": ("git ignores `{name}`, and nothing builds it", "Run the build in the Dockerfile."),
}
_OUTCOMES = {
    "": "the container will {}fail",
    "postStart": "its `postStart` hook will {}fail, and the container be killed",
    "preStop": "its `preStop` hook will {}fail, and the container be stopped at once",
    "HEALTHCHECK": "its `HEALTHCHECK` will {}fail",
}
_OF_A_FAULTY_FILE = get_args(Unrunnable)
_RULES = {"command-form": Form, "command-not-found": Program, "unrunnable-script": Unrunnable, "missing-code": Missing}


def findings(model: Model, rule: str) -> Iterator[Finding]:
    for startup, defect in defects(model):
        # What a manifest asks of an image is a matter of the two together.
        is_of_manifest = bool(startup.process.deployed and (startup.hook or not startup.process.own_command))
        is_of_manifest = (is_of_manifest or not startup.process.dockerfile) and defect.kind not in _OF_A_FAULTY_FILE
        if rule == "container-command" if is_of_manifest else defect.kind in get_args(_RULES.get(rule)):
            yield _finding(startup, defect, is_of_manifest)


def _finding(startup: Startup, defect: Defect, is_of_manifest: bool) -> Finding:
    process, (cause, fix) = startup.process, _WORDS[defect.kind]
    fields = {
        **defect._asdict(),
        "where": f" at `{defect.detail}`" if defect.detail not in ("", defect.name) else "",
        "whom": f" for user `{defect.detail}`" if defect.detail else "",
        "in_git": f", or run `git add --chmod=+x {defect.source}`" if defect.source and not defect.detail else "",
    }
    outcome = _OUTCOMES.get(startup.hook, f"its `{startup.hook}` will {{}}never pass")
    is_doubtful = not defect.is_sure and startup.hook not in ("preStop", "HEALTHCHECK")
    image = process.service.name if process.service else process.dockerfile.path if process.dockerfile else ""
    return Finding(
        f"{cause.format(**fields)}, so {outcome.format('probably ' * is_doubtful)}",
        _better_fix(defect) or fix.format(**fields),
        process.subject if is_of_manifest or not image else f"image {image}",
        one_per_line(defect.places),
        "error" if defect.is_sure else "warning",
    )


def _better_fix(defect: Defect) -> str:
    if defect.is_ignored:
        return f"Add `!{defect.source}` to .dockerignore, or narrow the pattern that keeps it out."
    if defect.kind == "no-module" and defect.instead:
        return f"It is at `{defect.instead}`. Correct its name, the `COPY`, `WORKDIR` or `PYTHONPATH`."
    if defect.instead and defect.kind != "closed":
        return f"The image has it at `{defect.instead}`: use that path."
    is_absent = defect.kind in ("no-executable", "no-file", "no-module")
    return f"Copy `{defect.source}` into the final stage, to that path." if is_absent and defect.source else ""
