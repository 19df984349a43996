"""Bytes on the serial line for each byte of a kws input, in our protocol and in MLPerf Tiny's.

Also the time of one vww input with its run, by the emulated wire's own timing.
"""

import os
from pathlib import Path

import numpy as np

from firmware.image import build_image
from instruments.boards.mlperf import PERFORMANCE_BAUD, MlperfBoard
from instruments.virtual.chip.mlperf import MlperfChip
from tests.firmware.emulated import ChipLink, board_on, powered_link

TARGET = 1.1


def count_bytes(board, link, inputs):
    """Means for one input: to load it, in both directions; then to run it and get the result."""
    board.handshake()
    link.written.clear()
    link.received.clear()
    for values in inputs:
        board.load_input(values)
    sent, answered = len(link.written), len(link.received)
    board.run(1, 0)
    running = len(link.written) + len(link.received) - sent - answered
    return sent / len(inputs), answered / len(inputs), running


def time_vww(data: Path) -> None:
    link = powered_link(build_image(data / "models" / "vww_96_int8.tflite").data)
    board = board_on(link)
    (tensor,) = board.handshake().inputs
    link.activities.clear()
    board.load_input(np.random.default_rng(0).integers(-128, 128, tensor.shape, np.int8))
    loading_s = sum(activity.duration_s for activity in link.activities)
    run = board.run(1, quiet_s=1e-3)
    ratio = sum(activity.duration_s for activity in link.activities) / run.duration_s
    print(f"vww: {loading_s * 1e3:.1f} ms to load, and {run.duration_s * 1e3:.1f} ms to infer")
    print(f"One input with its run takes {ratio:.2f} times the inference (target: at most 2)")


def main() -> None:
    data = Path(os.environ["MICROJOULE_DATA"])
    paths = sorted((data / "datasets" / "kws01").glob("*.bin"))
    inputs = [np.fromfile(path, np.int8) for path in paths[:100]]
    ours = powered_link(build_image(data / "models" / "kws_ref_model.tflite").data)
    theirs = ChipLink(MlperfChip())
    theirs.power_on()
    boards = {
        "Microjoule": (board_on(ours), ours),
        "MLPerf Tiny": (MlperfBoard(theirs, PERFORMANCE_BAUD, 1), theirs),
    }
    size = inputs[0].size
    print(f"Wire bytes per input byte, over {len(inputs):,} kws inputs of {size} bytes")
    print(f"{'':12} {'to the board':>13} {'with its replies':>17} {'with run and result':>20}")
    for name, (board, link) in boards.items():
        ratios = np.cumsum(count_bytes(board, link, inputs)) / size
        print(f"{name:12} {ratios[0]:13.3f} {ratios[1]:17.3f} {ratios[2]:20.3f}")
    print(f"Target: at most {TARGET} to load an input, replies included")
    time_vww(data)


if __name__ == "__main__":
    main()
