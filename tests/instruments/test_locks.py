import os

import pytest

from core.errors import BenchError
from instruments.locks import lock_instruments


@pytest.fixture(autouse=True)
def own_locks(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


# Locking opens nothing, so no address here is ever contacted.
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("TCPIP0::supply.invalid::5555::SOCKET", "tcpip::Supply.invalid::INSTR"),
        ("TCPIP0::127.0.0.1::5025::SOCKET", "TCPIP::localhost::5025::socket"),
        ("USB0::0x1AB1::0x0E11::DP8C1::INSTR", "USB::6833::3601::DP8C1::0::INSTR"),
        ("socket://127.0.0.1:7000", "socket://localhost:7000"),
        ("ASRL3::INSTR", "com3"),
        ("ASRL/dev/ttyUSB9::INSTR", "/dev/ttyUSB9"),
    ],
)
def test_an_instrument_in_use_is_refused_under_any_of_its_addresses(first, second):
    with (
        lock_instruments({"supply": first}),
        pytest.raises(BenchError, match=f"The meter at .* is in use by .*process {os.getpid()}"),
        lock_instruments({"board": "COM9", "meter": second}),
    ):
        pass
    with lock_instruments({"board": "COM9", "meter": second}):
        pass  # Both are free again.


def test_other_instruments_and_hand_set_supplies_are_free():
    benches = [
        {"supply": "manual", "meter": f"TCPIP0::127.0.0.1::{port}::SOCKET", "board": f"COM{port}"}
        for port in (1, 2)
    ]
    with lock_instruments(benches[0]), lock_instruments(benches[1]):
        for bench in benches:
            with pytest.raises(BenchError, match="The meter at"), lock_instruments(bench):
                pass
