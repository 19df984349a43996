"""Users' scripts read the JSON report, and its keys follow field names."""

import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from core.workload import ModelFacts
from recordings.contents import DatasetArray
from reports.json_report import to_json
from tests.analysis.sessions import SOFTMAX, analyse, judge, softmax_outputs

# Below these, the keys are users' own names. Stored keys have a test of their own.
OPEN_ENDED = {"tags", "reasons_against", "values", "requirements", "setup"}


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}/{key}"
            if key not in OPEN_ENDED:
                yield from key_paths(
                    item, f"{path}/*" if path.endswith("figures") else f"{path}/{key}"
                )


def session(tmp_path, number, **more):
    labels = np.arange(1000) % 2
    host = softmax_outputs(labels, 2, 2.0, seed=number)
    return analyse(
        tmp_path / f"{number}.h5",
        labels=labels,
        outputs=host,
        arrays={
            DatasetArray.QUANTIZED_OUTPUTS: host,
            DatasetArray.FLOAT_OUTPUTS: (softmax_outputs(labels, 2, 2.5) + 128.0) / 256,
        },
        latencies_s=0.005 * number + np.arange(10) * 1e-5,
        power_w=0.023,
        macs=100_000,
        flash_bytes=40_000,
        **more,
    )


def current_keys(tmp_path):
    sweep = [session(tmp_path, n, tags={"sweep": "s", "clock": f"{160 // n} MHz"}) for n in (1, 2)]
    months = [
        session(
            tmp_path,
            n,
            model=ModelFacts("detector", "abc", output=SOFTMAX),
            started=datetime(2025, n, 1, tzinfo=UTC),
        )
        for n in (3, 4, 5)
    ]
    requirements = {
        "default_error_cost": 10,
        "sleep_current": "9 uA",
        "limits": {"latency.p50": "<= 50 ms"},
    }
    reports = [json.loads(to_json(judge(*each, **requirements))) for each in (sweep, months)]
    return set(key_paths(reports))


def test_every_released_key_is_still_in_the_report(tmp_path):
    pinned = Path(__file__).with_name("json-keys.txt").read_text("utf-8").splitlines()
    assert set(pinned) - current_keys(tmp_path) == set()
