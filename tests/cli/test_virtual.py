import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bench.settings import BenchSettings
from core.errors import BenchError, InputError
from instruments.connect import open_meter
from instruments.links.ports import Ports
from instruments.simulated import is_simulated
from tests.cli.commands import run

COMMAND = "import typer; from cli.virtual import virtual; typer.run(virtual)"


def test_instruments_are_used_through_the_bench_file_and_replugged_by_hand(tmp_path):
    path = tmp_path / "台架 bench.toml"
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, "-o", path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[2],
    ) as process:

        def answer(command):
            print(command, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        try:
            banner = ""
            while "quit" not in banner:
                banner += next(process.stdout)
            settings = BenchSettings.load(path)
            assert settings.meter.resource in banner
            assert settings.board.drive.is_dir()

            assert answer("Unplug  meter") == "Done."
            with pytest.raises(BenchError, match="Check the cable"):
                open_meter(settings.meter, Ports())
            assert answer("plug metre").endswith('Did you mean "plug meter"?')
            assert answer("plug meter") == "Done."
            with closing(open_meter(settings.meter, Ports())) as meter:
                assert is_simulated(meter.identity)
            assert answer("status").startswith("The output is off")
            assert answer("quit") == ""
            assert process.wait() == 0
        finally:
            process.kill()
    assert not settings.board.drive.exists()


def test_a_bench_file_of_the_users_own_is_not_overwritten(tmp_path):
    path = tmp_path / "bench.toml"
    path.write_text("[supply]\n")
    with pytest.raises(InputError, match="exists"):
        run("virtual", "-o", path)
    assert path.read_text() == "[supply]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--image", "IMAGE", "--application"], "not both"),
        (["--image", "IMAGE", "--meter", "none", "--supply", "none"], "needs a virtual meter"),
        (["--image", "IMAGE", "--protocol", "mlperv"], 'Did you mean "mlperf"'),
        (["--image", "IMAGE", "-o", "IMAGE", "--overwrite"], "is an input"),
        (["--image", __file__], "not a firmware image"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_start(tmp_path, arguments, message):
    image = tmp_path / "image.bin"
    image.write_bytes(struct.pack("<II", 0x2000_1000, 0x0800_0009) + bytes(8))
    arguments = [image if each == "IMAGE" else each for each in arguments]
    with pytest.raises(InputError, match=message):
        run("virtual", *arguments)
