import pytest

pytestmark = pytest.mark.usefixtures("detector")


def test_limits_give_verdicts_and_a_wrong_one_changes_nothing(user):
    limits, results = user.panels.limits, user.panels.results.document
    user.click_tab("Limits")
    user.pick(limits.figure, "P50 latency")
    user.type(limits.bound, "<= 10 mW", enter=True)
    assert "is not a unit of s" in user.error
    assert (limits.bound.text(), user.workspace.requirements.limits) == ("<= 10 mW", {})

    user.type(limits.bound, "10 ms", enter=True)
    assert user.error is None
    user.click_tab("Results")
    assert "Fails a limit" in results.toPlainText()
    user.click_tab("Limits")
    user.edit_cell(limits.table, 0, 1, "<= 25 ms")
    user.click_tab("Results")
    assert "Meets every limit" in results.toPlainText()
    user.click_tab("Limits")
    user.pick(limits.figure, "Accuracy")
    user.type(limits.bound, "90 %", enter=True)
    assert user.workspace.requirements.limits["accuracy.top1"] == ">= 90 %"


def test_requirements_of_other_classes_say_what_to_do(user, tmp_path):
    (tmp_path / "door.toml").write_text('positive = "family"')
    user.drop(tmp_path / "door.toml")
    assert user.workspace.evaluation is None
    assert "Clear requirements" in user.workspace.why_no_results()
    user.press("Ctrl+E")
    assert '"family" in the requirements is not a class' in user.error

    user.choose_menu("Clear requirements")
    user.settle()
    assert "Accuracy" in user.panels.results.document.toPlainText()
