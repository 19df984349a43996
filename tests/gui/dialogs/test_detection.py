import json


def test_detections_are_scored(user, tmp_path):
    box = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 20]}
    image = {"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}
    truth = {"images": [image], "categories": [{"id": 1}], "annotations": [box]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "found.json").write_text(json.dumps([box | {"score": 0.9}]))
    user.choose_menu("Score detections…")
    dialog = user.dialog()
    dialog.annotations.set(tmp_path / "truth.json")
    user.type(dialog.detections.entry, tmp_path / "found.json", enter=True)
    user.settle()
    assert "mAP at 0.5\n100.0 %" in user.panels.compare.document.toPlainText()
