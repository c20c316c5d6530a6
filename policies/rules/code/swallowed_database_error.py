import re
from collections.abc import Iterator

from policies.model.code import Code, Function, Module, Swallow
from policies.model.repository import Model
from policies.model.source import Location
from policies.rule import Example, Finding, Rule

_COMMON_METHODS = {*dir(dict), *dir(list), *dir(str), *dir(set), "save", "delete", "create", "write", "send", "run"}
_STORES = r"(?i)^self$|repo|store|storage|service|crud|dao|db|database|manager"


def check(model: Model) -> Iterator[Finding]:
    code, reported = model.code, set()
    swallowers = {each.name for module in code.modules.values() for each in module.functions if each.swallows}
    for module in code.modules.values() if swallowers else ():
        for handler in (each for each in module.functions if each.handles_requests and module.checked):
            for swallow in handler.swallows:
                if write := _write(code, module, swallow):
                    yield _finding(handler, swallow, write, swallow.success)
            for call in handler.calls:
                for owner, callee in (
                    _callees(code, module, call.name) if call.name.rpartition(".")[2] in swallowers else ()
                ):
                    for swallow in () if callee.handles_requests else callee.swallows:
                        is_unseen = swallow.at not in reported and (not swallow.told or call.result == "ignored")
                        if is_unseen and call.success and (write := _write(code, owner, swallow)):
                            reported.add(swallow.at)
                            yield _finding(handler, swallow, write, call.success, call.at.labelled("called here"))


def _callees(code: Code, module: Module, call: str) -> Iterator[tuple[Module, Function]]:
    """What `insert`, `store.insert` or `orders.insert` may be, in the module or in those that it imports."""
    receiver, dot, name = call.rpartition(".")
    holder = receiver.rpartition(".")[2]
    may_be_method = bool(dot) and (name not in _COMMON_METHODS or bool(re.search(_STORES, holder)))
    paths = {module.path: not dot}  # each with whether the call can name a plain function of it
    for found in module.imports:
        paths.update((path, False) for path in found.paths if path not in paths)
        names_module = bool(dot) and not found.names and receiver == (found.alias or found.module)
        if found.path and (names_module or any(each.bound == call for each in found.names)):
            paths[found.path] = True
        paths.update((each.path, True) for each in found.names if each.path and each.bound == receiver)
    for path in [path for path, is_named in paths.items() if is_named and path.endswith("__init__.py")]:
        for found in code.modules[path].imports if path in code.modules else ():  # what a package passes on
            if found.path and any(each.name in (name, "*") for each in found.names):
                paths[found.path] = True
    for path, is_named in paths.items():
        for function in code.modules[path].functions if path in code.modules else ():
            if function.name == name and (may_be_method if function.is_method else is_named):
                yield code.modules[path], function


def _write(code: Code, module: Module, swallow: Swallow) -> Location | None:
    """The call that changes the database: a known one, or one of a function that makes such a call."""
    writers = (call.at for call in swallow.calls if any(each.writes for _, each in _callees(code, module, call.text)))
    # Only a write can break a constraint.
    return swallow.write or next(writers, swallow.calls[0].at if swallow.is_conflict else None)


def _finding(handler: Function, swallow: Swallow, write: Location, success: Location, *via: Location) -> Finding:
    error = f"`{swallow.error}`" if swallow.error else "any error"
    return Finding(
        f"{error} from a database write is swallowed, and `{handler.name}` still answers success, so the client "
        "never learns that nothing was stored",
        "Let the error through, or answer with a 4xx or 5xx status. For duplicates, use `ON CONFLICT DO NOTHING`.",
        f"handler {handler.name}",
        (swallow.at, write.labelled("this can fail"), *via, success.labelled("answered as success")),
    )


RULE = Rule(
    id="code/swallowed-database-error",
    severity="warning",
    summary="A failed database write that is answered as success",
    explanation="A request handler, or a function that it calls, catches the error of a write, does no more than log "
    "it or roll back, and goes on to its usual answer. Clients and monitoring see success while rows are lost.",
    example=Example(
        "app/main.py",
        '@app.post("/orders")\ndef create(order):\n    try:\n        db.commit()\n    except IntegrityError:\n'
        '        pass\n    return {"status": "stored"}\n',
        '@app.post("/orders")\ndef create(order):\n    try:\n        db.commit()\n    except IntegrityError:\n'
        '        raise HTTPException(409)\n    return {"status": "stored"}\n',
    ),
    check=check,
)
