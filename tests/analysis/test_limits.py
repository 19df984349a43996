import numpy as np

from analysis.limits import check_limit
from analysis.requirements import Limit
from analysis.results import Verdict
from metrics.latency import percentile


def test_a_tail_from_too_few_runs_says_so_and_not_that_it_is_near_the_limit():
    tail = percentile(np.full(30, 88e-6), 0.99)
    check = check_limit(Limit("latency.p99", "<=", 0.05), tail)
    assert check.verdict is Verdict.MARGINAL
    assert check.text.endswith(
        "is not shown to be ≤ 50 ms: 30 runs are too few for P99, which needs 100"
    )
