"""Links to real ports. pyvisa and pyserial load on first use."""

from dataclasses import dataclass

from instruments.discovery import find_port
from instruments.links.link import SerialLink, VisaLink
from instruments.links.traffic import Direction, Exchange, OnTraffic, ignore_traffic


@dataclass(frozen=True)
class Ports:
    on_traffic: OnTraffic = ignore_traffic

    def open_serial(self, address: str, baud: int) -> SerialLink:
        from instruments.links.serial_port import SerialPort

        return SerialPort(address, baud, self.on_traffic)

    def open_visa(self, address: str, timeout_s: float, baud: int | None = None) -> VisaLink:
        from instruments.links.visa import VisaResource

        return VisaResource(address, timeout_s, baud, self.on_traffic)

    def usb_id(self, address: str) -> tuple[int, int] | None:
        port = find_port(address)
        usb_id = port.usb_id if port else None
        if usb_id:
            text = f"{usb_id[0]:04x}:{usb_id[1]:04x}"
            self.on_traffic(Exchange(address, Direction.USB_ID, text.encode()))
        return usb_id
