from textwrap import dedent, indent

import pytest

from tests.support import findings, places

RULE = "code/swallowed-database-error"
HEAD = 'from app import store\nfrom sqlalchemy.exc import IntegrityError\n@app.post("/orders")\ndef create(rows):\n'
SILENT_STORE = "def insert(rows):\n    try:\n        db.commit()\n    except Exception:\n        db.rollback()\n"
TELLING_STORE = SILENT_STORE + "        return False\n    return True\n"


def found(body, store="def insert(rows):\n    db.commit()\n"):
    return findings(RULE, {"app/main.py": HEAD + indent(dedent(body), "    "), "app/store.py": store})


def attempt(error, reaction, write="store.insert(rows)"):
    return f"try:\n    {write}\nexcept {error}:\n    {reaction}\nreturn {{'status': 'stored'}}\n"


def test_shows_the_catch_the_write_and_the_answer():
    (finding,) = found(attempt("IntegrityError", "pass"))
    assert finding.severity == "warning"
    assert finding.message.startswith("`IntegrityError` from a database write is swallowed, and `create` still")
    assert places(finding) == ["app/main.py:7", "app/main.py:6", "app/main.py:9"]


@pytest.mark.parametrize(
    "body",
    [
        attempt("IntegrityError as e", "db.rollback(); logger.warning(e)"),
        attempt("(KeyError, IntegrityError)", "..."),
        attempt("Exception", "print('failed')"),
        attempt("", "pass", "cursor.execute('INSERT INTO t VALUES (1)')"),
        attempt("Exception", "pass", "cursor.execute(query); conn.commit()"),
        attempt("Exception", "pass", "Order.objects.create()"),
        attempt("IntegrityError", "return {'ok': True}"),
        attempt("IntegrityError", "return jsonify(message='created'), 201"),
        "with suppress(IntegrityError):\n    store.insert(rows)\nreturn {}",
        "for row in rows:\n    try:\n        db.commit()\n    except IntegrityError:\n        continue\nreturn {}",
    ],
)
def test_swallowed(body):
    assert len(found(body)) == 1


@pytest.mark.parametrize(
    "body",
    [
        attempt("IntegrityError", "raise HTTPException(409)"),
        attempt("IntegrityError", "db.rollback(); raise"),
        attempt("IntegrityError", "return JSONResponse({}, status_code=409)"),
        attempt("IntegrityError", "return {'status': 'duplicate'}"),
        attempt("IntegrityError", "abort(409)"),
        attempt("IntegrityError", "response.status_code = 409"),
        attempt("IntegrityError", "queue.retry(rows)"),
        attempt("IntegrityError", "return db.query(Order).one()"),
        attempt("KeyError", "pass"),
        attempt("Exception", "pass", "cache.delete(key)"),
        "try:\n    db.commit()\n    return {}\nexcept IntegrityError:\n    pass\nreturn {}, 500",
        "n = 0\ntry:\n    db.commit()\n    n += 1\nexcept IntegrityError:\n    pass\nreturn {'stored': n}",
    ],
)
def test_told_or_not_the_database(body):
    assert found(body) == []


def test_swallowed_in_a_function_that_the_handler_calls():
    (finding,) = found("store.insert(rows)\nreturn {}", SILENT_STORE)
    assert places(finding) == ["app/store.py:4", "app/store.py:3", "app/main.py:5", "app/main.py:6"]


def test_result_that_tells_must_be_looked_at():
    assert len(found("store.insert(rows)\nreturn {}", TELLING_STORE)) == 1
    assert found("ok = store.insert(rows)\nreturn {'ok': ok}", TELLING_STORE) == []


def test_false_tells_even_when_another_branch_returns_it_too():
    store = "def insert(rows):\n    if rows:\n        try:\n            db.commit()\n            return True\n"
    store += "        except Exception:\n            return False\n    return False\n"
    assert found("ok = store.insert(rows)\nreturn {'ok': ok}", store) == []


def test_method_of_the_same_name_is_another_function():
    assert found("rows.insert(0, 1)\nreturn {}", SILENT_STORE) == []


def test_django_view():
    view = """
        from django.db import DatabaseError
        def create(request):
            try:
                Order(total=1).save()
            except DatabaseError:
                pass
            return JsonResponse({"ok": True})
    """
    assert len(findings(RULE, {"shop/views.py": view})) == 1


@pytest.mark.parametrize(
    ("answer", "count"), [('{"status": "ok"}', 1), ('{"status": "ok"}, 409', 0), ("respond(error)", 0)]
)
def test_applications_handler_of_the_error(answer, count):
    source = f"@app.errorhandler(IntegrityError)\ndef duplicate(error):\n    return {answer}\n"
    assert len(findings("code/swallowed-database-error", {"app.py": source})) == count


@pytest.mark.parametrize(
    ("between", "answer", "count"),
    [
        ("", "{'ok': True}", 1),
        ("except IntegrityError:\n    raise HTTPException(409)\n", "{'ok': True}", 1),
        ("except IntegrityError:\n    return {}, 409\n", "{}", 1),
        ("except IntegrityError:\n    status = 409\n", "{}, status", 0),
        ("    stored = True\n", "{'stored': stored}", 0),
    ],
)
def test_return_in_finally(between, answer, count):
    assert len(found(f"try:\n    db.commit()\n{between}finally:\n    db.close()\n    return {answer}\n")) == count
