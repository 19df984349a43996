import numpy as np
import pytest

from core.errors import BenchError, InputError
from instruments.meters.joulescope import Joulescope
from instruments.settings import MeterConnection
from tests.instruments.meters.standin_meters import JoulescopeDriver
from tests.instruments.rig import joined

JS110, JS220 = "u/js110/001", "u/js220/002"


def started(driver, resource="joulescope", rail_v=3.3, **settings):
    meter = Joulescope(driver, MeterConnection(resource=resource, **settings))
    meter.start(rail_v)
    return meter


@pytest.mark.parametrize(
    ("path", "own_topics"),
    [
        (JS110, {"s/i/range/select": "auto", "s/extio/voltage": 1800, "h/fs": 2_000_000}),
        (JS220, {"s/i/range/mode": "auto", "c/gpio/vref": "external", "h/fs": 1_000_000}),
    ],
)
def test_calls_to_the_vendors_driver(path, own_topics):
    driver = JoulescopeDriver(paths=[JS110, JS220])
    meter = started(driver, f"joulescope:{path[-3:]}", 1.8, marker=1, rate="1 MHz")
    controls = [
        "s/i/ctrl",
        "s/v/ctrl",
        *(f"s/gpi/{n}/ctrl" for n in range(2 if path == JS110 else 4)),
    ]
    assert driver.opened == path
    assert driver.values == own_topics | dict.fromkeys(controls, 1)
    meter.close()
    assert not any(driver.values[topic] for topic in controls)
    assert (driver.subscribers, driver.opened, driver.finalized) == ({}, None, True)


def test_signals_are_aligned_by_id_and_gaps_stay_gaps():
    driver = JoulescopeDriver()
    meter = started(driver, rate="1 MHz")
    ids = np.arange(1000, 1100, dtype=np.float32)
    driver.send("i", 1000, 2, ids[:30:2])
    driver.send("i", 1040, 2, ids[40:60:2])  # Ids 1030 to 1039 were lost.
    driver.send("v", 1004, 2, -ids[4:80:2])
    for other in ("gpi/1", "gpi/2", "gpi/3"):
        driver.send(other, 1000, 1, np.zeros(20, np.uint8))
    assert meter.read(0) is None
    # From id 1009, the earliest bit first: high at ids 1014 to 1020.
    driver.send("gpi/0", 1009, 1, np.array([0b11100000, 0b00001111, 0, 0, 0, 0, 0], np.uint8))
    block = joined([first := meter.read(0)])
    expected = ids[10:60:2].copy()
    assert np.array_equal(first.voltage_v, -expected)
    expected[10:15] = np.nan
    assert np.array_equal(block.current_a, expected, equal_nan=True)
    assert block.current_a[block.marker].tolist() == [1014, 1016, 1018, 1020]


def test_rate_that_was_not_taken_is_an_error():
    driver = JoulescopeDriver()
    meter = started(driver)
    driver.send("i", 0, 20, np.zeros(8, np.float32))
    with pytest.raises(BenchError, match="samples at 100 kHz, not at the 1 MHz"):
        meter.read(0)


@pytest.mark.parametrize(
    ("paths", "settings", "error", "message"),
    [
        ([], {}, BenchError, "No Joulescope"),
        ([JS110, JS220], {}, InputError, '"joulescope:001", "joulescope:002"'),
        ([JS220], {"rate": "2 MHz"}, InputError, "1 kHz to 1 MHz"),
        ([JS110], {"marker": 2}, InputError, "0 to 1"),
    ],
)
def test_refusal_releases_the_driver(paths, settings, error, message):
    driver = JoulescopeDriver(paths=paths)
    with pytest.raises(error, match=message):
        started(driver, **settings)
    assert driver.finalized


def test_it_cannot_be_the_supply():
    with pytest.raises(InputError, match="cannot power the board"):
        started(JoulescopeDriver()).as_supply()
