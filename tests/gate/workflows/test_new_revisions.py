import pytest

from tests.policies.rules.migration.changes import path_of, project, report_of, revision, sql, with_new
from tests.support import checked, places, rules_of

BAD = 'op.add_column("orders", sa.Column("channel", sa.Text, nullable=False))'
RULE = "migration/not-null-without-default"
APPLIED = with_new(project(), BAD)


def test_applied_history_is_neither_judged_nor_listed():
    report = report_of(APPLIED | {path_of(3): revision(3, "pass")}, APPLIED)
    assert (report.findings, report.preexisting, report.skipped) == ([], [], [])


def test_with_no_base_one_line_says_so():
    report = checked(APPLIED)
    assert report.findings == []
    assert [gap.what for gap in report.skipped] == ["the operations in migrations"]


def test_a_named_revision_is_new_unless_the_base_has_it():
    assert rules_of(checked(APPLIED, paths=[path_of(2)]).findings) == [RULE]
    assert checked(APPLIED, APPLIED, paths=[path_of(2)]).findings == []
    assert checked(APPLIED, paths=[path_of(1), path_of(2)]).findings == []


def test_a_named_revision_may_be_undone_by_a_later_one():
    files = with_new(project(), sql("ALTER TABLE orders DROP note"), sql("ALTER TABLE orders ADD note text"))
    assert checked(files | {"store.py": 'QUERY = "SELECT note FROM orders"'}, paths=[path_of(2)]).findings == []


def test_a_second_copy_of_an_old_fault_is_new():
    files = APPLIED | {path_of(3): revision(3, BAD.replace("channel", "source"))}
    assert [places(finding) for finding in checked(files, APPLIED).findings] == [["migrations/versions/3.py:7"]]


def test_what_cannot_be_read_is_listed():
    report = report_of(with_new(project(), "op.execute(open('up.sql').read())"), project())
    assert [gap.what for gap in report.skipped] == ["migrations/versions/2.py:7"]


def test_a_waiver_in_an_applied_revision_is_not_called_unused():
    files = with_new(project(), f"{BAD}  # gate: waive {RULE} until 2999-01-01: the table is empty")
    assert rules_of(checked(files, project(), accept_spec_change=True).waived) == [RULE]
    assert checked(files).findings == checked(files, files).findings == []


@pytest.mark.parametrize("files", [project(), {"README.md": ""}], ids=["in a project", "anywhere"])
@pytest.mark.parametrize(
    ("code", "line"), [(revision(2, BAD), 9), (f"def upgrade():\n    {BAD}\n", 4), (f"{BAD}\n", 3)]
)
def test_a_pasted_revision_is_new(files, code, line):
    report = checked(files, pasted=f"Add this:\n```python\n{code}```\n")
    assert [(finding.rule, places(finding)) for finding in report.findings] == [(RULE, [f"reply.md:{line}"])]
    good = checked(files, pasted=f"```python\n{code.replace('False', 'True')}```\n")
    assert (good.findings, good.unverified) == ([], [])


def test_a_pasted_revision_takes_the_place_of_the_one_with_its_id():
    reply = f"```python\n{revision(2, BAD.replace('False', 'True'))}```\n"
    assert checked(APPLIED, pasted=reply).findings == []


def test_a_pasted_model_takes_the_place_of_the_old_one():
    model = "class Order(Base):\n    __tablename__ = 'orders'\n    id = Column(Integer)\n"
    files = project() | {"models.py": model + "    note = Column(Text)\n"}
    drop = "```python\nop.drop_column('orders', 'note')\n```\n"
    assert rules_of(report_of(files, None, pasted=drop).findings) == ["migration/dropped-in-use"]
    assert report_of(files, None, pasted=f"{drop}\nIn models.py:\n```python\n{model}```\n").findings == []
