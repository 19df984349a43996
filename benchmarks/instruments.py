"""The speed of the stream decoders, of a scope block, and of a request to the virtual bench.

Run `python -m benchmarks.instruments`.
"""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from firmware.image import build_image
from instruments.boards.connect import open_board
from instruments.connect import open_meter
from instruments.links.ports import Ports
from instruments.links.scpi import Scpi
from instruments.meters.joulescope import Joulescope
from instruments.meters.powershield_stream import PowerShieldDecoder
from instruments.meters.ppk2_stream import Ppk2Decoder, current_table_a
from instruments.settings import MeterConnection
from instruments.virtual.bench import start_virtual_bench
from instruments.virtual.options import SupplyKind, VirtualOptions
from instruments.virtual.port import Port
from instruments.virtual.scpi_instrument import ScpiInstrument, block
from tests.instruments.meters.standin_meters import JoulescopeDriver
from tests.models.builder import write_classifier

PACKETS = 1000  # Of 10 ms each, as they come from a meter.
RANDOM = np.random.default_rng(0)


def ppk2() -> Callable[[], int]:
    index = np.arange(1000 * PACKETS)
    words = (RANDOM.integers(100, 200, len(index)) | 3 << 14 | index % 64 << 18).astype("<u4")
    packets = [packet.tobytes() for packet in np.split(words, PACKETS)]
    decoder = Ppk2Decoder(current_table_a({}, 3.3), 0)
    return lambda: sum(len(got.current_a) for packet in packets for got in decoder.feed(packet))


def powershield() -> Callable[[], int]:
    samples = RANDOM.integers(0x4100, 0x4400, 1000).astype(">u2").tobytes()
    stamps = (b"\xf0\xf3%b\0\xff\xff" % (10 * n).to_bytes(4, "big") for n in range(PACKETS))
    packets = [stamp + samples for stamp in stamps]
    decoder = PowerShieldDecoder("meter", 100e3, is_documented=True)
    return lambda: sum(len(decoder.feed(packet).current_a) for packet in packets)


def joulescope() -> Callable[[], int]:
    driver = JoulescopeDriver(paths=["u/js110/1"])
    meter = Joulescope(driver, MeterConnection(resource="joulescope", rate="2 MHz"))
    meter.start(3.3)
    values, bits = RANDOM.random(20_000, np.float32), RANDOM.integers(0, 256, 2_500, np.uint8)
    for packet in range(PACKETS):
        for signal, data in (("i", values), ("v", values), ("gpi/0", bits), ("gpi/1", bits)):
            driver.send(signal, 20_000 * packet, 1, data)
    return lambda: sum(len(got.current_a) for got in iter(lambda: meter.read(0), None))


def report_decoders() -> None:
    for name, prepare, rate_hz in (
        ("PPK2", ppk2, 100e3),
        ("LPM01A and V3PWR", powershield, 100e3),
        ("Joulescope at 2 MS/s", joulescope, 2e6),
    ):
        speeds = []
        for decode in (prepare() for _ in range(5)):
            start_s = time.process_time()
            count = decode()
            speeds.append(count / rate_hz / (time.process_time() - start_s))
        print(f"{name}: {statistics.median(speeds):.0f} times real time (target: 50 or more)")


def report_scope_block() -> None:
    payloads = {"RANDOM?": RANDOM.bytes(2_000_000), "FEEDS?": b"\n" * 2_000_000}
    commands = {
        query[:-1] + r"\?": lambda data=data: block(data) for query, data in payloads.items()
    }
    times_s: dict[str, list[float]] = {query: [] for query in payloads}
    with (
        closing(Port(ScpiInstrument("Any,Scope", commands).serve, serial=False)) as port,
        closing(Scpi(Ports().open_visa(port.address, 60))) as scpi,
    ):
        scpi.pause_s = 0
        for query in list(payloads) * 21:
            start_s = time.perf_counter()
            assert scpi.query_block(query) == payloads[query]
            times_s[query].append(time.perf_counter() - start_s)
    random_s, feeds_s = map(statistics.median, times_s.values())
    print(
        f"2 MB scope block: {feeds_s * 1e3:.1f} ms of 0x0A, {random_s * 1e3:.1f} ms of random "
        f"bytes, ratio {feeds_s / random_s:.2f} (target: about 1)"
    )


def report_virtual_request() -> None:
    with TemporaryDirectory() as folder:
        image = build_image(write_classifier(Path(folder, "model.tflite"), 256, hidden=(32,)))
    options = VirtualOptions(supply=SupplyKind.NONE, image=image.data)
    with (
        start_virtual_bench(options) as bench,
        closing(open_meter(bench.meter, Ports())) as meter,
        closing(open_board(Ports(), bench.board_port)) as board,
    ):
        meter.start(3.3)
        board.handshake()
        times_s = []
        for _ in range(300):
            start_s = time.perf_counter()
            board.load_input(np.zeros(256, np.int8))
            board.run(1, 0.001)
            times_s.append(time.perf_counter() - start_s)
            meter.read(0)
    print(
        "Virtual bench, loading 256 bytes and one small inference: "
        f"{statistics.median(times_s) * 1e3:.1f} ms, of which the UART and quiet times are 4.6 "
        "(target: under 15)"
    )


if __name__ == "__main__":
    report_decoders()
    report_scope_block()
    report_virtual_request()
