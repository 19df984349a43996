import pytest

from tests.analysis.simulation import TARGETS, rates


@pytest.mark.slow
def test_verdicts_are_wrong_no_more_often_than_promised():
    for name, rate in rates(100).items():
        relation, target = TARGETS[name]
        assert rate <= target if relation == "at most" else rate >= target, name
