from recordings.importers.files import import_files
from recordings.importers.options import ImportOptions


def test_a_regression_shows_predicted_against_true(user, tmp_path):
    rows = (f"{true / 10},{true / 10 + 0.25 * (-1) ** true}" for true in range(40))
    (tmp_path / "values.csv").write_text("\n".join(["true,prediction", *rows]))
    import_files(
        [tmp_path / "values.csv"], tmp_path / "values.h5", ImportOptions(task="regression")
    )
    user.drop(tmp_path / "values.h5")
    user.click_tab("Regression")
    panel = user.panels.regression
    assert float(panel.figures.values["regression.mae"].text()) == 0.25
    assert max(len(series.x) for series in panel.charts.charts[0].data.series) == 40
