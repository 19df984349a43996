"""Finding instruments. Listing serial ports opens none; only `search_visa` uses the network."""

from dataclasses import dataclass
from pathlib import Path

from core.errors import BenchError
from instruments.drivers import METERS

_STLINK_PRODUCTS = (0x374A, 0x374B, 0x374E, 0x374F, 0x3752, 0x3753, 0x3754)
STLINK_USB_IDS = {(0x0483, product) for product in _STLINK_PRODUCTS}


@dataclass(frozen=True)
class PortListing:
    address: str
    description: str
    usb_id: tuple[int, int] | None = None
    serial_number: str | None = None


def list_serial_ports() -> list[PortListing]:
    """The ports that the system knows, with those of recognised devices first."""
    from serial.tools.list_ports import comports

    listings = [
        PortListing(
            port.device,
            port.description,
            (port.vid, port.pid or 0) if port.vid else None,
            port.serial_number,
        )
        for port in sorted(comports())
    ]
    known = STLINK_USB_IDS | {driver.usb_id for driver in METERS.values() if driver.usb_id}
    return sorted(listings, key=lambda listing: listing.usb_id not in known)


def find_port(address: str) -> PortListing | None:
    if "://" in address:
        return None
    # On Linux a port is often named by its link in /dev/serial/by-id.
    names = {address.casefold(), str(Path(address).resolve()).casefold()}
    return next((port for port in list_serial_ports() if port.address.casefold() in names), None)


def stlink_serial_number(address: str) -> str | None:
    """Return that of the ST-LINK behind a serial port, if it is one."""
    port = find_port(address)
    return port.serial_number if port and port.usb_id in STLINK_USB_IDS else None


def search_visa() -> list[str]:
    """VISA addresses on USB and the local network. It broadcasts, so only a user may ask for it.

    Raw sockets are never listed: their addresses have to be typed.
    """
    from pyvisa import ResourceManager

    try:
        return sorted(ResourceManager().list_resources())
    except Exception as error:  # pyvisa-py's back ends raise all kinds.
        raise BenchError(f"The VISA search failed: {error}. Type the address instead.") from error
