"""Work for the cycle and for the joule."""

from collections.abc import Mapping

from core.figure import Figure
from metrics.propagation import derive, exact
from recordings.contents import Setup

MOST_MACS_PER_CYCLE = 2  # A Cortex-M33's SMLAD.
_OPERATIONS_PER_MAC = 2


def efficiency_figures(setup: Setup, figures: Mapping[str, Figure]) -> dict[str, Figure]:
    count = (setup.model and setup.model.macs) or (setup.memory and setup.memory.macs)
    macs = exact(count, "") if count else Figure.unknown("", "the MACs were not recorded")
    clock_hz = setup.board.clock_hz if setup.board else None
    clock = (
        exact(clock_hz, "Hz") if clock_hz else Figure.unknown("Hz", "the clock was not recorded")
    )
    cycles_per_mac = derive(lambda s, hz, n: s * hz / n, "", figures["latency.p50"], clock, macs)
    return {
        "model.macs": macs,
        "efficiency.cycles_per_mac": cycles_per_mac,
        "efficiency.tops_per_watt": derive(
            lambda joules, n: _OPERATIONS_PER_MAC * n / joules / 1e12,
            "TOPS/W",
            figures["energy.per_inference"],
            macs,
        ),
    }
