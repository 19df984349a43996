"""Opens a board by the protocol that its firmware speaks."""

from instruments.boards.board import Abilities, Board
from instruments.drivers import BOARDS, BoardProtocol
from instruments.links.link import Links


def board_abilities(protocol: BoardProtocol) -> Abilities:
    return BOARDS[protocol].abilities


def open_board(
    links: Links,
    port: str,
    protocol: BoardProtocol = "microjoule",
    *,
    baud: int | None = None,
    timeout_s: float = 2.0,
) -> Board:
    """Open the port and send nothing, so the board may still be unpowered.

    A silent board is given up after three times `timeout_s`, which must outlast its start: 3 s if
    its crystal fails.
    """
    driver = BOARDS[protocol]
    baud = baud or driver.default_baud
    return driver(links.open_serial(port, baud), baud, timeout_s)
