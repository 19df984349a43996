import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from core.errors import InputError
from core.workload import DatasetFacts, ModelFacts, Task, TensorFacts
from recordings.contents import DatasetArray
from tests.analysis.sessions import (
    analyse,
    from_matrix,
    judge,
    softmax_outputs,
    values,
)

PRICES = {"fault": {"normal": 50}, "normal": {"fault": 1}}
LABELS = (np.arange(2000) % 10 == 0).astype(int)


def only(tmp_path, requirements=None, **contents):
    return judge(analyse(tmp_path / "model.h5", **contents), **(requirements or {})).sessions[0]


def test_always_saying_normal_is_called_out(tmp_path):
    labels, answers = from_matrix([[495, 0, 0], [5, 0, 0], [0, 0, 0]])
    session = only(tmp_path, classes=("normal", "fault", "fire"), labels=labels, answers=answers)
    assert values(session)["accuracy.top1"] == values(session)["accuracy.majority"] == 0.99
    assert values(session)["accuracy.balanced"] == 0.5
    warnings = " ".join(session.warnings)
    assert "does not beat always answering normal" in warnings
    assert "Only 500 labelled inputs" in warnings
    assert "untested: fire" in warnings


@pytest.mark.parametrize(
    ("matrix", "requirements", "advice"),
    [
        ([[500, 5], [5, 500]], {}, "Accuracy can lead"),
        ([[950, 5], [5, 40]], {}, "Recall and precision of fault should lead"),
        ([[500, 5], [5, 500]], {"prevalence": {"fault": 0.01}}, "right 99 % of the time"),
        ([[500, 5], [5, 500]], {"cost": PRICES}, '"fault taken for normal" costs 50'),
    ],
)
def test_balance_and_prices_choose_the_leading_metric(tmp_path, matrix, requirements, advice):
    labels, answers = from_matrix(matrix)
    session = only(tmp_path, requirements, labels=labels, answers=answers)
    assert advice in session.quality.advice
    assert len(session.warnings) == ("prevalence" in requirements)  # 99.0 % is no better than 99 %.


def test_too_many_classes_are_refused(tmp_path):
    with pytest.raises(InputError, match="5,001 classes"):
        only(tmp_path, classes=map(str, range(5001)), labels=[0], answers=[0])


def test_the_first_index_wins_a_tie(tmp_path):
    session = only(tmp_path, labels=[0, 0, 1], outputs=np.zeros((3, 2), np.int8))
    assert session.quality.confusion.tolist() == [[2, 0], [1, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_random_scores_rank_nothing_and_tuning_claims_nothing(tmp_path, seed):
    scores = np.random.default_rng(seed).random((len(LABELS), 1))
    session = only(
        tmp_path,
        {"cost": PRICES},
        labels=LABELS,
        outputs=scores,
        score_class="fault",
        score_threshold=0.5,
    )
    assert values(session)["accuracy.auc"] == pytest.approx(0.5, abs=0.06)
    assert not session.cost.tuning.real_gain
    assert "no real gain" in session.cost.tuning.text


def test_raw_negative_scores_keep_their_ranking(tmp_path):
    raw = np.random.default_rng(0).integers(-128, -60, len(LABELS)) + 30.0 * LABELS
    session = only(tmp_path, {"positive": "fault"}, labels=LABELS, outputs=raw[:, None])
    assert values(session)["accuracy.auc"] == pytest.approx(roc_auc_score(LABELS, raw))


def test_a_score_of_no_named_class_is_not_guessed(tmp_path):
    session = only(tmp_path, labels=LABELS, outputs=1.0 * LABELS[:, None], score_threshold=0.5)
    assert values(session)["accuracy.auc"] is values(session)["accuracy.top1"] is None
    assert "positive class" in session.figures["accuracy.auc"].reason


def test_a_score_of_the_other_class_is_not_turned_over(tmp_path):
    session = only(
        tmp_path,
        {"positive": "normal"},
        labels=LABELS,
        outputs=1.0 * LABELS[:, None],
        score_class="fault",
        score_threshold=0.5,
    )
    assert values(session)["accuracy.auc"] == values(session)["accuracy.recall"] == 1


def test_logits_are_ranked_by_their_lead(tmp_path):
    shared = np.random.default_rng(0).normal(0, 100, (len(LABELS), 1))
    session = only(tmp_path, labels=LABELS, outputs=shared + np.eye(2)[LABELS])
    assert values(session)["accuracy.auc"] == 1


def test_the_cheapest_threshold_gives_the_same_answers_in_output_units(tmp_path):
    outputs = softmax_outputs(LABELS, 2, 2.0)
    analysis = analyse(tmp_path / "model.h5", labels=LABELS, outputs=outputs)
    prices = {"fault": {"normal": 1}, "normal": {"fault": 5}}
    (tuned,) = judge(analysis, cost=prices).sessions
    figures = values(tuned)
    assert tuned.cost.tuning.real_gain
    assert figures["cost.per_decision"] == figures["cost.tuned"]
    assert figures["cost.tuned"] < tuned.cost.tuning.default_cost.value / 2

    def total(raw_threshold):
        said = outputs[:, 1].astype(int) >= raw_threshold
        return np.sum(5 * (said & (LABELS == 0)) + (~said & (LABELS == 1)))

    cheapest = min(map(total, range(-128, 129)))
    assert total(figures["threshold.cheapest_raw"]) == cheapest
    (applied,) = judge(analysis, cost=prices, threshold=figures["threshold.cheapest"]).sessions
    assert values(applied)["cost.total"] == cheapest


def test_rows_follow_the_threshold(tmp_path):
    outputs = np.array([[64, -64], [-64, 64]], np.int8)
    table = only(
        tmp_path, {"threshold": 0.2}, labels=[0, 1], outputs=outputs, latencies_s=[0.03]
    ).inferences
    assert table.prediction.tolist() == [-1, 1, 1]
    np.testing.assert_equal(table.score, [np.nan, 0.25, 0.75])
    np.testing.assert_equal(table.latency_s, [0.03, np.nan, np.nan])


def test_quantisation_and_deployment_losses_are_kept_apart(tmp_path):
    in_float = np.eye(2, dtype=np.float32)[LABELS]
    in_float[1:4] = [0.501, 0.499]
    host = np.clip(in_float * 256 - 128, -128, 127).astype(np.int8)
    host[1:3], host[3] = [-1, 0], [0, 0]
    board = host.copy()
    board[3] = [-1, 0]
    arrays = {DatasetArray.FLOAT_OUTPUTS: in_float, DatasetArray.QUANTIZED_OUTPUTS: host}
    session = only(tmp_path, labels=LABELS, outputs=board, arrays=arrays)
    names = ("float", "quantized", "top1", "quantization_loss", "deployment_loss")
    expected = np.array([2000, 1998, 1997, 2, 1]) / 2000
    assert [values(session)[f"accuracy.{name}"] for name in names] == pytest.approx(expected)
    levels = session.analysis.levels
    assert [(one.input, one.answers) for one in levels.disagreements] == [
        ("1", ("normal", "fault", "fault")),
        ("2", ("normal", "fault", "fault")),
        ("3", ("normal", "normal", "fault")),
    ]
    assert levels.faults == ()
    assert "last-bit rounding" in levels.findings[-1]


def test_a_wrong_input_scale_is_a_fault_and_not_rounding(tmp_path):
    host, board = (softmax_outputs(LABELS, 2, skill) for skill in (3.0, 1.5))
    arrays = {DatasetArray.QUANTIZED_OUTPUTS: host}
    session = only(tmp_path, labels=LABELS, outputs=board, arrays=arrays)
    assert any("too much for rounding" in warning for warning in session.warnings)


@pytest.mark.parametrize(("steps", "is_fault"), [(22, False), (255, True)])
def test_one_garbled_input_is_a_fault_though_the_overall_gap_is_small(tmp_path, steps, is_fault):
    """ST's real board is up to 22 steps from the host on the keyword spotter."""
    host = np.where(np.eye(2)[LABELS], 127, -128).astype(np.int8)
    board = host.copy()
    board[1] = [127 - steps, steps - 128]
    arrays = {DatasetArray.QUANTIZED_OUTPUTS: host}
    levels = only(tmp_path, labels=LABELS, outputs=board, arrays=arrays).analysis.levels
    assert any("On 1 of 2,000 inputs" in fault for fault in levels.faults) == is_fault
    assert any("at most 22 steps" in text for text in levels.findings) != is_fault


@pytest.mark.parametrize(("steps", "verdict"), [(0, "pass"), (1, "marginal")])
def test_few_inputs_prove_no_loss_only_if_the_outputs_are_equal(tmp_path, steps, verdict):
    host = np.where(np.eye(2)[LABELS[:20]], 100, -100).astype(np.int8)
    session = only(
        tmp_path,
        {"limits": {"accuracy.deployment_loss": "<= 1 %"}},
        labels=LABELS[:20],
        outputs=host + steps,
        arrays={DatasetArray.QUANTIZED_OUTPUTS: host},
    )
    assert session.verdict == verdict


def test_three_inputs_of_one_class_prove_no_recall(tmp_path):
    limits = {"limits": {"accuracy.balanced": ">= 99 %"}}
    session = only(tmp_path, limits, classes=["normal"], labels=[0] * 3, answers=[0] * 3)
    assert session.verdict == "marginal"
    assert "every input is of normal" in session.quality.advice


def test_a_board_may_give_the_reconstruction_error_itself(tmp_path):
    """As MLPerf Tiny's anomaly firmware does."""
    errors = np.random.default_rng(0).normal(10 + LABELS).astype(np.float32)
    session = only(
        tmp_path,
        {"threshold": 10.5},
        labels=LABELS,
        outputs=errors[:, None],
        arrays={DatasetArray.INPUTS: np.zeros((len(LABELS), 8), np.int8)},
        model=ModelFacts("ae", None, TensorFacts((8,), "int8"), TensorFacts((1,), "float32")),
        dataset=DatasetFacts("sounds", ("normal", "anomaly"), Task.ANOMALY),
    )
    assert values(session)["accuracy.auc"] == pytest.approx(roc_auc_score(LABELS, errors))
    assert values(session)["accuracy.recall"] == np.mean(errors[LABELS == 1] >= 10.5)


def test_a_loss_in_auc_has_the_margin_of_a_paired_comparison(tmp_path):
    """The reference is the scatter of the loss over new draws of the same inputs."""

    def scores(seed):
        own, rounding = np.random.default_rng(seed).normal(size=(2, 400, 1)).astype(np.float32)
        return own + LABELS[:400, None], own + LABELS[:400, None] + 0.3 * rounding

    in_float, board = scores(0)
    loss = only(
        tmp_path,
        labels=LABELS[:400],
        outputs=board,
        arrays={DatasetArray.FLOAT_OUTPUTS: in_float, DatasetArray.QUANTIZED_OUTPUTS: board},
        dataset=DatasetFacts("sounds", ("normal", "anomaly"), Task.ANOMALY),
    ).figures["accuracy.quantization_loss"]
    areas = [[roc_auc_score(LABELS[:400], each) for each in scores(seed)] for seed in range(60)]
    assert loss.uncertainty == pytest.approx(1.96 * np.diff(areas).std(), rel=0.3)


def test_anomalies_are_scored_by_reconstruction_error(tmp_path):
    random = np.random.default_rng(0)
    inputs = random.integers(-50, 50, (len(LABELS), 8), np.int8)
    outputs = (inputs // 2 + random.normal(0, 3 + LABELS[:, None], inputs.shape)).astype(np.int8)
    model = ModelFacts(
        "ae", input=TensorFacts((8,), "int8", 0.5, 2), output=TensorFacts((8,), "int8", 1.0, 1)
    )
    session = only(
        tmp_path,
        {"cost": PRICES},
        labels=LABELS,
        outputs=outputs,
        arrays={DatasetArray.INPUTS: inputs},
        model=model,
        dataset=DatasetFacts("sounds", ("normal", "fault"), Task.ANOMALY),
    )
    errors = np.mean(((inputs - 2) * 0.5 - (outputs - 1.0)) ** 2, axis=1)
    assert values(session)["accuracy.auc"] == pytest.approx(roc_auc_score(LABELS, errors))
    assert values(session)["accuracy.top1"] is None
    assert values(session)["threshold.cheapest"] > 0


def test_segmentation_gives_mean_iou(tmp_path):
    masks, said = (
        np.array([[[0, 0], [1, 1]], [[0, 255], [2, 2]]]),
        np.array([[[0, 1], [1, 1]], [[0, 1], [2, 2]]]),
    )
    session = only(
        tmp_path,
        labels=[-1, -1],
        outputs=np.eye(3, dtype=np.int8)[said],
        arrays={DatasetArray.MASKS: masks},
        dataset=DatasetFacts("road", ("sky", "road", "car"), Task.SEGMENTATION),
    )
    assert values(session)["accuracy.miou"] == pytest.approx((2 / 3 + 2 / 3 + 1) / 3)


def test_any_number_of_classes_is_priced_for_the_field_and_the_year(tmp_path):
    labels, answers = from_matrix([[80, 10, 10], [5, 45, 0], [0, 10, 40]])
    requirements = {
        "cost": {"c": {"b": 100}},
        "default_error_cost": 2,
        "prevalence": {"c": "10 %"},
        "decisions_per_day": 10,
    }
    session = only(tmp_path, requirements, classes="abc", labels=labels, answers=answers)
    per_decision = 0.6 * 0.2 * 2 + 0.3 * 0.1 * 2 + 0.1 * 0.2 * 100
    assert values(session)["cost.total"] == 25 * 2 + 10 * 100
    assert values(session)["cost.per_decision"] == pytest.approx(per_decision)
    assert values(session)["cost.per_year"] == pytest.approx(per_decision * 3650)
    assert session.cost.errors[0].words == "c taken for b"


def test_a_class_of_the_field_that_was_never_tested_leaves_the_cost_unknown(tmp_path):
    requirements = {"cost": PRICES, "prevalence": {"fault": 0.01}}
    session = only(tmp_path, requirements, labels=[0, 0], answers=[0, 0])
    assert "no input is of fault" in session.figures["cost.per_decision"].reason


@pytest.mark.parametrize("exact", [DatasetArray.QUANTIZED_OUTPUTS, DatasetArray.DELEGATE_OUTPUTS])
def test_the_board_is_judged_against_the_nearer_host(tmp_path, exact):
    board, other = (softmax_outputs(LABELS, 2, skill) for skill in (3.0, 2.0))
    arrays = dict.fromkeys([DatasetArray.QUANTIZED_OUTPUTS, DatasetArray.DELEGATE_OUTPUTS], other)
    levels = only(
        tmp_path, labels=LABELS, outputs=board, arrays=arrays | {exact: board}
    ).analysis.levels
    assert (levels.faults, levels.deployment_loss.value) == ((), 0)
    assert ("delegate" in levels.kernels) == (exact is DatasetArray.DELEGATE_OUTPUTS)


def test_answers_from_another_program_serve_as_the_float_level(tmp_path):
    arrays = {DatasetArray.FLOAT_PREDICTIONS: LABELS ^ (np.arange(2000) < 20)}
    session = only(tmp_path, labels=LABELS, answers=LABELS ^ (np.arange(2000) < 25), arrays=arrays)
    assert values(session)["accuracy.float"] == 0.99
    assert len(session.analysis.levels.disagreements) == 5


@pytest.mark.parametrize("order", [[1, 0], [1, 2, 0], [0, 1, 2, 3, 4, 5, 6, 7, 9, 8, 10, 11]])
def test_an_order_of_classes_that_fits_far_better_withholds_the_accuracy(tmp_path, order):
    labels, classes = np.arange(600) % len(order), "abcdefghijkl"[: len(order)]
    outputs = softmax_outputs(labels, len(order), 3.5)[:, order]
    top1 = only(tmp_path, classes=classes, labels=labels, outputs=outputs).figures["accuracy.top1"]
    assert top1.value is None
    assert top1.reason.endswith("--classes " + ",".join(classes[index] for index in order))


@pytest.mark.parametrize(("count", "class_count"), [(12, 12), (20, 2), (60, 12), (1000, 3)])
def test_a_model_that_only_guesses_is_not_taken_for_one_in_another_order(
    tmp_path, count, class_count
):
    labels, classes = np.arange(count) % class_count, "abcdefghijkl"[:class_count]
    for seed in range(5):
        outputs = softmax_outputs(labels, class_count, 0, seed)
        found = analyse(tmp_path / f"{seed}.h5", classes=classes, labels=labels, outputs=outputs)
        assert found.why_order_is_wrong is None


def test_the_windows_of_a_recording_count_as_one_input(tmp_path):
    labels, answers = (each.repeat(50) for each in from_matrix([[18, 2], [2, 18]]))
    arrays = {DatasetArray.RECORDINGS: np.arange(2000) // 50}
    figures = only(tmp_path, labels=labels, answers=answers, arrays=arrays).figures
    wilson = binomtest(18, 20).proportion_ci(method="wilson")
    assert figures["accuracy.recall"].interval == pytest.approx(tuple(wilson))
    assert figures["accuracy.top1"].interval[0] < 0.8


def test_limits_are_judged_at_the_threshold_that_would_be_shipped(tmp_path):
    scores = np.random.default_rng(0).normal(0.2 + 0.25 * LABELS, 0.06).clip(0, 1)[:, None]
    facts = {"score_class": "fault", "score_threshold": 0.5}
    analysis = analyse(tmp_path / "a.h5", labels=LABELS, outputs=scores, **facts)
    wanted = {"cost": PRICES, "limits": {"accuracy.recall": ">= 90 %"}}
    verdicts = [
        judge(analysis, **wanted, **more).sessions[0].verdict
        for more in (
            {},
            {"threshold": "default"},
            {"threshold": {"a": 0.5}},
            {"threshold": {"b": 0.5}},
        )
    ]
    assert verdicts == ["pass", "fail", "fail", "pass"]
    (session,) = judge(analysis, **wanted).sessions
    table = session.inferences
    assert np.sum((table.label == 1) & (table.prediction == 0)) == session.quality.confusion[1, 0]


def test_a_threshold_that_would_miss_a_limit_gives_way_to_the_models_own(tmp_path):
    scores = np.random.default_rng(0).normal(0.2 + 0.25 * LABELS, 0.1).clip(0, 1)[:, None]
    facts = {"score_class": "fault", "score_threshold": 0.5}
    analysis = analyse(tmp_path / "a.h5", labels=LABELS, outputs=scores, **facts)
    assert judge(analysis, cost=PRICES).sessions[0].quality.threshold < 0.35
    limits = {"accuracy.false_alarm_rate": "<= 1 %"}
    (session,) = judge(analysis, cost=PRICES, limits=limits).sessions
    assert (session.verdict, session.quality.threshold) == ("pass", 0.5)


def test_a_tuned_interval_holds_the_results_at_the_threshold_that_is_shipped(tmp_path):
    """The one faint fault pulls the shipped threshold down, but not that of its own fold."""
    scores = np.random.default_rng(0).normal(0.2 + 0.25 * LABELS, 0.02)
    scores[0] = 0.235
    facts = {"score_class": "fault", "score_threshold": 0.5}
    prices = {"fault": {"normal": 200}, "normal": {"fault": 1}}
    session = only(tmp_path, {"cost": prices}, labels=LABELS, outputs=scores[:, None], **facts)
    alarms = int(np.sum(scores[LABELS == 0] >= session.quality.threshold))
    wilson = binomtest(alarms, 1800).proportion_ci(method="wilson")
    figure = session.figures["accuracy.false_alarm_rate"]
    assert figure.value < alarms / 1800
    assert figure.interval[1] == pytest.approx(wilson.high)


def test_a_perfect_mean_of_recalls_is_no_surer_than_the_accuracy(tmp_path):
    labels = np.arange(88) % 4
    figures = only(tmp_path, classes="abcd", labels=labels, answers=labels).figures
    wilson = binomtest(88, 88).proportion_ci(method="wilson")
    assert figures["accuracy.balanced"].interval[0] == pytest.approx(wilson.low, abs=0.002)


def fitted(tmp_path, name, noise, more=0.0):
    targets, errors = np.random.default_rng(0).normal(size=(2, 400, 1)).astype(np.float32)
    return analyse(
        tmp_path / f"{name}.h5",
        labels=np.full(400, -1),
        outputs=np.float32(targets + noise * errors + more),
        arrays={DatasetArray.TARGETS: targets},
        dataset=DatasetFacts("sine", (), Task.REGRESSION),
    )


def test_regressions_are_limited_and_ranked_by_their_errors(tmp_path):
    offset, near, far = (
        fitted(tmp_path, "offset", 0, 0.5),
        fitted(tmp_path, "near", 0.1),
        fitted(tmp_path, "far", 0.103),
    )
    evaluation = judge(offset, far, near, limits={"regression.mae": "<= 0.2"})
    assert [one.verdict for one in evaluation.sessions] == ["fail", "pass", "pass"]
    assert values(evaluation.sessions[0])["regression.rmse"] == pytest.approx(0.5)
    # Their intervals overlap, but on the same inputs one is always the worse.
    assert evaluation.comparison.headline == "Recommended: near"


def test_unlabelled_inputs_give_answers_and_no_accuracy(tmp_path):
    session = only(tmp_path, labels=[-1, -1], outputs=np.int8([[9, -9], [-9, 9]]))
    assert session.figures["accuracy.top1"].reason == "no labelled answers were recorded"
    assert session.inferences.prediction.tolist() == [0, 1]
