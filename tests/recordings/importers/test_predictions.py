"""Tables of predictions, and joining them with other files."""

from datetime import datetime

import numpy as np
import pytest
from openpyxl import Workbook

from analysis.evaluate import evaluate
from core.errors import InputError
from recordings.contents import Phase
from recordings.importers.files import import_files
from recordings.importers.options import AmbiguousError
from tests.models.builder import write_classifier
from tests.recordings.importers.importing import imported, imported_text

CLEAN = "label,prediction\ncat,cat\ncat,dog\ndog,dog\n"
MARCH_2_S = 1740873600  # 2025-03-02 00:00 UTC.


def pairs(session):
    classes = [*session.setup.dataset.classes, None]
    return [
        (classes[a], classes[b]) for a, b in session.inferences[["label", "prediction"]].tolist()
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Model,A\nLabel,night run\n\n LABEL , Prediction \n cat , cat\n\ncat,dog\ndog,dog\n,\n",
        "predicted;id;true label\rcat;1;cat\rdog;2;cat\rdog;3;dog",
        "label,prediction\ncat,CAT\ncat,dog.\ndog,\uff44og\n",
        "标签,预测\ncat,cat\ncat,dog\n标签,预测\ndog,dog\n",
    ],
)
def test_every_spelling_gives_the_same_rows(tmp_path, text):
    session = imported_text(tmp_path, text)
    assert pairs(session) == [("cat", "cat"), ("cat", "dog"), ("dog", "dog")]
    assert session.inferences[["phase", "input_index"]].tolist() == [(6, 0), (6, 1), (6, 2)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_chinese_labels(tmp_path, encoding):
    text = "label,prediction\n" + "陌生人,陌生人\n家人,陌生人\n家人,家人\n" * 20
    assert pairs(imported_text(tmp_path, text, encoding))[1] == ("家人", "陌生人")


def test_classes_keep_their_meaning(tmp_path):
    session = imported_text(tmp_path, "label,prediction\n10,10.0\n2,2\n2,None\n")
    assert pairs(session) == [("10", "10"), ("2", "2"), ("2", "None")]
    assert imported_text(tmp_path, "label,prediction\n10,2\n2,2\n").setup.dataset.classes == (
        "2",
        "10",
    )
    assert pairs(imported_text(tmp_path, "label,prediction\na,A\nA,A\n")) == [
        ("a", "A"),
        ("A", "A"),
    ]


def test_a_score_for_each_class(tmp_path):
    session = imported_text(tmp_path, "label;score_Dog;score_cat\ncat;0,25;0,75\ndog;-3;-7\n")
    assert session.setup.dataset.classes == ("dog", "cat")
    assert session.outputs.tolist() == [[0.25, 0.75], [-3, -7]]
    assert pairs(session) == [("cat", None), ("dog", None)]


@pytest.mark.parametrize(
    ("text", "options", "score_class", "threshold"),
    [
        ("label,score\n0,0.2\n1,0.9\n", {}, "1", 0.5),
        ("label,score\nFALSE,-128\nTRUE,-3\n", {}, "True", 0),
        ("label,score\n0,12.5\n0,300\n", {}, "1", None),
        ("label,score\nok,0.2\nfault,0.9\n", {}, None, 0.5),
        ("label,score\nok,0.2\nfault,0.9\n", {"positive": "Fault", "threshold": 0.8}, "fault", 0.8),
        ("label,score\n0,0.2\n1,0.9\n", {"positive": "0"}, "0", 0.5),
        ("label,prediction,score\nok,ok,0.6\nok,fault,0.7\nfault,fault,0.9\n", {}, "fault", 0.7),
        ("label,probability\n0,0.2\n1,0.9\n", {}, "1", 0.5),
        ("label,prediction,score\n0,0,0.2\n1,0,0.4\n", {}, "1", 0.5),
        ("score\n0.2\n0.9\n", {}, "positive", 0.5),
    ],
)
def test_what_a_lone_score_means(tmp_path, text, options, score_class, threshold):
    session = imported_text(tmp_path, text, **options)
    assert (session.setup.score_class, session.setup.score_threshold) == (score_class, threshold)
    assert len(session.setup.dataset.classes) == 2
    assert session.outputs[:, 0].tolist() == [
        float(line.split(",")[-1]) for line in text.split()[1:]
    ]


@pytest.mark.parametrize("second", ["1,1,0.8", "1,0,0.8"])
def test_a_confidence_is_not_taken_for_a_score(tmp_path, second):
    session = imported_text(tmp_path, f"label,prediction,score\n0,0,0.9\n{second}\n0,0,0.6\n")
    assert session.outputs is None
    assert "may be a confidence" in session.setup.warnings[0]


@pytest.mark.parametrize(
    ("header", "cells", "expected_s"),
    [
        ("time", ["2025-03-02", "2025-03-02T08:00:30+08:00"], [0, 30]),
        ("Date", ["2025/3/2 0:00", "2025/3/13 0:00"], [0, 11 * 86400]),
        ("Date", ["02.03.2025", "13.03.2025"], [0, 11 * 86400]),
        ("Date", ["3/2/2025", "3/13/2025"], [0, 11 * 86400]),
        ("日期", ["2025年3月2日", "2025年3月3日"], [0, 86400]),
        ("date,time", ["2025-03-02,00:00:00", "2025-03-02,00:01:00"], [0, 60]),
        ("timestamp", [MARCH_2_S, ""], [0, np.nan]),
        ("time (ms)", [MARCH_2_S * 1000, MARCH_2_S * 1000 + 500], [0, 0.5]),
        ("time (ms)", [31, 29], [np.nan, np.nan]),
        ("time", [1, 2], [np.nan, np.nan]),
        ("time", ["10:00:01", "10:00:02"], [np.nan, np.nan]),
    ],
)
def test_times(tmp_path, header, cells, expected_s):
    text = f"label,prediction,{header}\n" + "".join(f"a,a,{cell}\n" for cell in cells)
    times_s = imported_text(tmp_path, text).inferences["unix_time_s"]
    np.testing.assert_allclose(times_s - MARCH_2_S, expected_s, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,prediction\n", "no rows"),
        (CLEAN + ",dog\n", 'line 5: "label" is missing'),
        (CLEAN + "dog,#N/A\n", 'line 5: "prediction" is missing'),
        (CLEAN + "nan,dog\n", 'line 5: "label" is missing'),
        ("label,prediction,Count\na,a,90\nb,a,5\n", "each row is taken as one inference"),
        ("label,score\n0,0.5\n1,high\n", 'line 3: "high"'),
        ("label,score\n0,0.5\n1,\n", 'line 3: "score" is missing'),
        ("label,prediction\ncat,0\ndog,1\n", "not among the labels"),
        ("label,prediction\n0,0.25\n1,1\n", "--score-column prediction"),
        ("label,score\na,1\nb,1\nc,1\n", "one score but 3 classes"),
        ("label,score_a,score_b\nc,1,2\n", 'no column "score_c"'),
        ("label,prediction,pred\na,a,a\n", "several columns for the prediction"),
        ("label,prediction,date\na,a,01/02/2025\n", "order of the day"),
        ("label,prediction,date\na,a,2025-01-02\na,a,soon\n", 'line 3: "soon"'),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        imported_text(tmp_path, text)


def test_a_workbook_with_a_cover_sheet_and_dates(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Door lock, field trial"])
    sheet = workbook.create_sheet("Data")
    for row in (
        ["Results"],
        [None, "label", "score", "time"],
        [None, 1, 0.75, datetime(2025, 3, 2)],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    session = imported(tmp_path, tmp_path / "a.xlsx")
    assert (pairs(session), session.outputs.tolist()) == ([("1", None)], [[0.75]])
    assert session.inferences["unix_time_s"][0] == MARCH_2_S
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        imported(tmp_path, tmp_path / "a.xlsx")


def test_a_capture_its_predictions_and_its_model_join(tmp_path):
    (tmp_path / "scope.csv").write_text("ms,mA,GPIO\n0,1,0\n1,5,1\n2,1,0\n")
    (tmp_path / "answers.csv").write_text(CLEAN)
    model = write_classifier(tmp_path / "model.tflite", inputs=16, classes=2)
    files = [tmp_path / "scope.csv", tmp_path / "answers.csv", model]
    session = imported(tmp_path, *files, marker="gpio")
    assert session.inferences["phase"].tolist() == [Phase.TIMING] + [Phase.ACCURACY] * 3
    assert session.setup.sources == ("scope.csv", "answers.csv", "model.tflite")
    assert (session.setup.model.macs, session.waveform.sample_count) == (32, 3)
    with pytest.raises(InputError, match="both hold predictions"):
        imported(tmp_path, files[1], files[1])


def test_an_import_replaces_nothing_but_a_session_and_that_only_if_asked(tmp_path):
    session = imported_text(tmp_path, CLEAN)
    table, other = tmp_path / "table.csv", tmp_path / "other.csv"
    other.write_text("precious")
    for out, overwrite, cause in (
        (session.path, False, "already exists"),
        (table, True, "is an input"),
        (other, True, "not a session"),
    ):
        before = out.read_bytes()
        with pytest.raises(InputError, match=cause):
            import_files([table], out, overwrite=overwrite)
        assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("y_true,y_pred,id", {}),
        ("Ground Truth,Predicted Class,id", {}),
        ("actual_activity,predictedActivity,id", {}),
        ("target,tflite_pred,id", {}),
        ("true_label,pred_label,pred_idx", {}),
        ("seen,said,prediction", {"label_column": "Seen", "prediction_column": "said"}),
    ],
)
def test_the_usual_names_of_columns(tmp_path, header, options):
    session = imported_text(tmp_path, f"{header}\ncat, cat, 7\ncat, dog, 8\n", **options)
    assert pairs(session) == [("cat", "cat"), ("cat", "dog")]
    assert f'left out: "{header.split(",")[2]}"' in session.setup.warnings[-1]


@pytest.mark.parametrize(
    "names", ["prob_cat,prob_dog", "cat_score,dog_score", "P(cat),P(dog)", "cat,dog"]
)
def test_the_usual_names_of_scores(tmp_path, names):
    session = imported_text(tmp_path, f"label,{names}\ncat,0.75,0.25\ndog,0.5,0.5\n")
    assert session.setup.dataset.classes == ("cat", "dog")
    assert session.outputs.tolist() == [[0.75, 0.25], [0.5, 0.5]]


def test_the_score_of_one_named_class(tmp_path):
    session = imported_text(tmp_path, "label,prob_fault\nok,0.25\nfault,0.75\n")
    assert (session.setup.score_class, session.setup.score_threshold) == ("fault", 0.5)


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("label,cnn_pred,svm_pred\na,a,b\n", "prediction_column"),
        ("label,cnn,svm\na,a,b\n", "prediction_column"),
        ("id,prediction\n1,0.53\n2,0.68\n", "score_column"),
    ],
)
def test_an_unclear_column_is_asked_for(tmp_path, text, option):
    with pytest.raises(AmbiguousError) as raised:
        imported_text(tmp_path, text)
    assert raised.value.option == option


def test_rows_that_are_no_predictions_are_left_out(tmp_path):
    text = '# epoch 3, fold 1\nlabel,prediction\ncat,cat\n",dog\n# a, b\ndog,"\nAccuracy,66.7 %\n'
    session = imported_text(tmp_path, text)
    assert pairs(session) == [("cat", "cat"), ("cat", "dog"), ("dog", "dog")]
    assert 'line 7: the row "Accuracy" was left out' in session.setup.warnings[0]


def test_a_stray_quotation_mark_does_not_swallow_rows(tmp_path):
    with pytest.raises(InputError, match="line 2 has a quotation mark"):
        imported_text(tmp_path, 'label,prediction,note\na,a,"big\nb,a,\nb,b,12" fan\n')
    text = 'label,prediction,note\na,a,"one\nor, maybe, two"\nb,a,\n'
    assert pairs(imported_text(tmp_path, text)) == [("a", "a"), ("b", "a")]


@pytest.mark.parametrize(
    ("rows", "options"), [("1,1.5\n2,2\n4,3.5\n", {}), ("1,2\n2,2\n4,4\n", {"task": "regression"})]
)
def test_real_values_are_a_regression(tmp_path, rows, options):
    session = imported_text(tmp_path, "y_true,y_pred\n" + rows, **options)
    figures = evaluate([session]).sessions[0].figures
    assert figures["regression.mae"].value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "text",
    [
        "TP,FN,FP,TN\n40,10,30,920\n",
        "model; tn; fp; fn; tp; accuracy\ncnn; 920; 30; 10; 40; 0,96\n",
        "True positives,40\nFalse negatives,10\nFalse positives,30\nTrue negatives,920\n",
    ],
)
def test_four_counts(tmp_path, text):
    figures = evaluate([imported_text(tmp_path, text)]).sessions[0].figures
    found = [figures[f"accuracy.{name}"].value for name in ("top1", "recall", "precision")]
    assert found == pytest.approx([0.96, 0.8, 4 / 7])


def test_other_programs_predictions_become_the_float_and_quantised_levels(tmp_path):
    (real := tmp_path / "torch.csv").write_text("prob_0,prob_1\n0.9,0.1\n0.8,0.2\n0.3,0.7\n")
    (quantized := tmp_path / "simulator.csv").write_text("label,pred\ncat,cat\ncat,dog\ndog,dog\n")
    session = imported_text(
        tmp_path, CLEAN, float_predictions=real, quantized_predictions=quantized
    )
    figures = evaluate([session]).sessions[0].figures
    assert figures["accuracy.float"].value == 1
    assert figures["accuracy.quantized"].value == pytest.approx(2 / 3)
    for text, cause in (
        ("label,pred\ncat,cat\ndog,dog\n", "has 2 rows"),
        ("label,pred\ncat,cat\ndog,dog\ncat,dog\n", "Row 2 .* another label"),
        ("pred\nowl\ncat\ncat\n", "are not the session's"),
    ):
        real.write_text(text)
        with pytest.raises(InputError, match=cause):
            imported_text(tmp_path, CLEAN, float_predictions=real)
