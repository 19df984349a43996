import ast
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from core.errors import BenchError, InputError
from instruments.connect import open_meter, open_supply
from instruments.links.link import LinkError
from instruments.links.ports import Ports
from instruments.links.replay import Replay, ReplayError
from instruments.links.scpi import Scpi
from instruments.links.traffic import Direction, Exchange, Transcript, load_transcript
from instruments.settings import MeterConnection, SupplyConnection
from instruments.supplies.supply import Rail
from instruments.virtual.dp800 import VirtualDp800
from instruments.virtual.port import Port
from instruments.virtual.supply_panel import SupplyFrontPanel
from tests.instruments.rig import SCRIPTED, exact_circuit, scripted

ROOT = Path(__file__).parents[3]


@pytest.fixture
def closed_port():
    """A port that is ours, and that nothing listens on."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_saved_traffic_replays_as_a_test(tmp_path):
    def use(links, address):
        with closing(open_supply(SupplyConnection(resource=address), links, None)) as supply:
            supply.configure(Rail(3.3, 0.1))
            return supply.read_status()

    circuit, transcript = exact_circuit(), Transcript()
    with closing(
        Port(VirtualDp800(circuit, SupplyFrontPanel(circuit, 3)).serve, serial=False)
    ) as port:
        address = port.address.replace("SOCKET", "socket")
        status = use(Ports(transcript.add), address)
    transcript.add(Exchange("COM3", Direction.RECEIVED, bytes(range(256))))
    transcript.save(tmp_path / "台架 traffic.jsonl")

    replay = Replay(load_transcript(tmp_path / "台架 traffic.jsonl").exchanges)
    assert use(replay, address) == status
    assert replay.unplayed() == transcript.exchanges[-1:]
    assert str(transcript.exchanges[0]) == f"{address} > *IDN?"


def test_replay_notices_a_departure():
    link = Replay([Exchange("COM3", Direction.SENT, b"OUTP OFF\n")]).open_serial("COM3", 9600)
    with pytest.raises(
        ReplayError, match="sent: COM3 > OUTP ON\nThe transcript has: COM3 > OUTP OFF"
    ):
        link.write(b"OUTP ON\n")


@pytest.mark.parametrize("text", ["{}", "not json", '{"data": "台"}'])
def test_other_file_is_no_transcript(tmp_path, text):
    (tmp_path / "other").write_text(text, "utf-8")
    with pytest.raises(InputError, match="line 1"):
        load_transcript(tmp_path / "other")


def test_unreachable_instruments_give_one_message_which_replays(closed_port):
    supply = SupplyConnection(resource=f"TCPIP0::127.0.0.1::{closed_port}::SOCKET")
    meter = MeterConnection(resource=f"socket://127.0.0.1:{closed_port}")
    transcript = Transcript()
    for make_links in (lambda: Ports(transcript.add), lambda: Replay(transcript.exchanges)):
        with pytest.raises(LinkError, match=r"^Cannot reach TCPIP0\S+ [^.]*refused"):
            open_supply(supply, make_links(), None)
        with pytest.raises(LinkError, match=r"^Cannot open socket\S+ [^.]*refused"):
            open_meter(meter, make_links())


@pytest.mark.parametrize("address", ["NONSENSE::1", "TCPIP0::127.0.0.1::port::SOCKET"])
def test_malformed_visa_address_is_a_bench_error(address):
    with pytest.raises(BenchError, match="Check the address"):
        Ports().open_visa(address, 1)


@pytest.mark.parametrize("address", ["socket://127.0.0.1", "nonsense://x"])
def test_malformed_port_url_is_a_bench_error(address):
    with pytest.raises(BenchError, match="Check the name"):
        Ports().open_serial(address, 9600)


def test_late_answer_on_a_serial_line_is_passed_over():
    steps = [
        (Direction.SENT, b"*IDN?\n"),
        (Direction.RECEIVED, b"+1.0\nAcme,PS-2\n"),  # After an earlier program's answer.
        (Direction.SENT, b"VOLT?\n"),
        (Direction.FAILED, b"No answer."),
        (Direction.SENT, b"OUTP OFF\n"),  # Does not wait for catching up.
        (Direction.SENT, b"*IDN?\n"),
        (Direction.RECEIVED, b"3.3\nAcme,PS-2\n"),
        (Direction.SENT, b"CURR?\n"),
        (Direction.RECEIVED, b"0.1\n"),
    ]
    scpi = Scpi(Replay(Exchange("ASRL1", *step) for step in steps).open_visa("ASRL1", 1))
    scpi.pause_s = 0
    with pytest.raises(LinkError):
        scpi.query("VOLT?")
    scpi.write("OUTP OFF")
    assert scpi.query_number("CURR?") == 0.1


@pytest.mark.parametrize(
    ("usb_id", "error", "message"),
    [
        (b"0483:374e", InputError, "a board's ST-LINK"),
        (b"0403:6001", InputError, "USB device 0403:6001"),
        (b"0483:5740", ReplayError, r"sent: COM3 > stop"),
        (b"0483:3757", ReplayError, r"sent: COM3 > stop"),
        (b"1915:c00a", ReplayError, r"sent: COM3 > 07"),
    ],
)
def test_usb_id_chooses_the_driver(usb_id, error, message):
    with pytest.raises(error, match=message):
        open_meter(
            MeterConnection(resource="COM3"), Replay([Exchange("COM3", Direction.USB_ID, usb_id)])
        )


def test_meter_as_supply_needs_a_streaming_meter():
    with scripted([]) as links, pytest.raises(InputError, match="needs a meter"):
        open_supply(SupplyConnection(resource="meter"), links, None)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"resource": SCRIPTED}, "needs the value of its shunt"),
        ({"resource": SCRIPTED, "shunt": "2 ohm", "channel": 2}, "channel of its own"),
        ({"resource": "COM3", "shunt": "2 ohm"}, "Only a scope"),
        ({"resource": "COM3", "marker": "D0"}, r"marker: .*number.*none"),
    ],
)
def test_impossible_wiring_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        MeterConnection.from_table(table, "bench.toml")


def product_uses(name):
    """Each product module and function in which this name is read."""
    sources = (path for path in ROOT.glob("[a-z]*/**/*.py") if "tests" not in path.parts)
    uses = set()
    for path in sources:
        if name in (text := path.read_text("utf-8")):
            for statement in ast.parse(text).body:
                names = (getattr(n, "id", getattr(n, "attr", "")) for n in ast.walk(statement))
                if any(each.startswith(name) for each in names):
                    uses.add((path.relative_to(ROOT).as_posix(), getattr(statement, "name", "")))
    return uses


def test_only_the_window_can_start_a_search_of_the_network():
    assert product_uses("list_resources") == {("instruments/discovery.py", "search_visa")}
    assert all(path.startswith("gui/") for path, _ in product_uses("search_visa"))


def test_loading_the_drivers_and_listing_ports_opens_nothing():
    script = (
        "import sys\n"
        "def watch(event, arguments):\n"
        "    if event.startswith('socket.') or event == 'open' and 'dev/tty' in str(arguments):\n"
        "        print(event, arguments)\n"
        "sys.addaudithook(watch)\n"
        "from instruments.connect import open_meter\n"
        "from instruments.discovery import list_serial_ports\n"
        "list_serial_ports()\n"
        "print('pyvisa' in sys.modules)\n"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT
    )
    assert (result.stdout, result.stderr) == ("False\n", "")
