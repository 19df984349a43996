import numpy as np
import pytest

from core.samples import SampleBlock
from recordings.contents import Origin, Setup
from recordings.session import open_session
from recordings.writer import SessionWriter
from tests.analysis.energy.squares import IDLE, METER, RAIL, timed


@pytest.fixture
def record(tmp_path):
    sessions = []

    def record(current_a, rows=None, spans=(IDLE,), layer_cycles=None, **setup):
        path = tmp_path / f"{len(sessions)}.h5"
        setup = Setup(Origin.MEASURED, **{"meter": METER, "rail": RAIL, **setup})
        with SessionWriter(path, setup) as writer:
            writer.add_samples(
                SampleBlock(0, current_a.astype(np.float32), clipped=np.isinf(current_a))
            )
            writer.add_inferences(timed() if rows is None else rows, layer_cycles=layer_cycles)
            for span in spans:
                writer.add_span(span)
        sessions.append(open_session(path))
        return sessions[-1]

    yield record
    for session in sessions:
        session.close()
