import pytest

from core.samples import Channel
from instruments.virtual.options import Fault, MeterKind
from recordings.contents import Phase, Status
from recordings.session import open_session
from tests.bench.rig import QUICK

SLEEPY = QUICK.model_copy(update={"sleep": 0.4, "reference_loads": False})


def measure(rig, files, tmp_path):
    (out,) = rig.measure(files.request(tmp_path / "run.h5", data=None, plan=SLEEPY))
    return open_session(out)


@pytest.mark.parametrize("marker_wire", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_stop_2_is_the_data_sheets_9_microamperes(other_rig, files, tmp_path, marker_wire):
    with measure(other_rig(files.model, marker_wire=marker_wire), files, tmp_path) as session:
        asleep, wake = (
            session.waveform.statistics(Channel.CURRENT, span.start, span.stop)
            for span in session.spans
            if span.phase in (Phase.STOP, Phase.WAKE)
        )
    assert asleep.mean == pytest.approx(9e-6, rel=0.1)
    assert wake.total > asleep.mean * wake.count
    assert wake.maximum > 3 * asleep.maximum


@pytest.mark.parametrize(
    "fault", [Fault.SLEEP_REFUSED, pytest.param(Fault.NEVER_WAKES, marks=pytest.mark.slow)]
)
def test_a_failed_sleep_does_not_lose_the_run(rig, files, tmp_path, fault):
    rig.virtual.inject(fault)
    with measure(rig, files, tmp_path) as session:
        assert session.status is Status.COMPLETE
        assert Phase.STOP not in [span.phase for span in session.spans]
        assert any("sleep current is unknown" in text for text in session.setup.warnings)
    assert not rig.is_on


@pytest.mark.slow
def test_a_scope_says_that_it_cannot_see_microamperes(other_rig, files, tmp_path):
    with measure(other_rig(files.model, meter=MeterKind.SCOPE), files, tmp_path) as session:
        assert any("cannot see microamperes" in text for text in session.setup.warnings)
