import zipfile

from scripts import generate_package_table


def test_rows_come_from_wheels_and_locks(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "py_shop-2.0-py3-none-any.whl", "w") as wheel:
        needs = 'Requires-Dist: httpx>=1\nRequires-Dist: redis; extra == "cache"\n'
        wheel.writestr("py_shop-2.0.dist-info/METADATA", "Name: Py_Shop\nVersion: 2.0\n" + needs)
        wheel.writestr("shop/__init__.py", "")
        wheel.writestr("tests/__init__.py", "")
    lock = '[[package]]\nname = "py-shop"\nversion = "1.0"\n[package.dependencies]\nrequests = "*"\n'
    (tmp_path / "poetry.lock").write_text(lock)
    monkeypatch.setattr(generate_package_table, "TABLE", tmp_path / "table")
    generate_package_table.main([str(tmp_path)])
    assert (tmp_path / "table").read_text() == "py-shop\t1.0\tshop\thttpx@1.0: requests@:2.0\tcache=redis\n"
