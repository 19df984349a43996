"""From a bench file's settings to an open driver."""

from contextlib import ExitStack

from core.errors import InputError
from instruments.discovery import DEVICES_BY_USB_ID, Device
from instruments.links.link import Links
from instruments.manual_steps import Prompter
from instruments.meters.joulescope import Joulescope, load_vendor_driver
from instruments.meters.meter import Scope, StreamingMeter
from instruments.meters.powershield import LPM01A, STLINK_V3PWR, PowerShield
from instruments.meters.ppk2 import Ppk2
from instruments.meters.scope import ShuntScope
from instruments.settings import (
    FROM_METER,
    HAND_SET,
    JOULESCOPE,
    MeterConnection,
    SupplyConnection,
)
from instruments.supplies.hand_set import HandSetSupply
from instruments.supplies.scpi_supply import ScpiSupply
from instruments.supplies.supply import Supply

_METER_BAUD = 3_686_400  # ST's figure. These meters are USB devices, which take any.


def open_supply(
    connection: SupplyConnection,
    links: Links,
    operator: Prompter,
    meter: StreamingMeter | Scope | None = None,
) -> Supply:
    """`meter` is needed only when it is the supply, which closing the meter then releases."""
    if connection.resource.lower() == HAND_SET:
        return HandSetSupply(operator, connection.tolerance)
    if connection.resource.lower() == FROM_METER:
        if not isinstance(meter, StreamingMeter):
            raise InputError(
                f'The supply is given as "{FROM_METER}", which needs a meter that can power the '
                "board: a PPK2, an X-NUCLEO-LPM01A or an STLINK-V3PWR."
            )
        return meter.as_supply()
    with ExitStack() as on_failure:
        link = links.open_visa(connection.resource, connection.timeout)
        on_failure.callback(link.close)
        supply = ScpiSupply(link, connection)
        on_failure.pop_all()
    return supply


def open_meter(connection: MeterConnection, links: Links) -> StreamingMeter | Scope:
    """Tell the two kinds apart with `isinstance`."""
    if connection.resource.lower().partition(":")[0] == JOULESCOPE:
        return Joulescope(load_vendor_driver(), connection)
    meter: StreamingMeter | Scope
    with ExitStack() as on_failure:
        if connection.is_scope:
            visa = links.open_visa(connection.resource, connection.timeout)
            on_failure.callback(visa.close)
            meter = ShuntScope(visa, connection)
        else:
            device = _serial_device(connection, links)
            port = links.open_serial(connection.resource, _METER_BAUD)
            on_failure.callback(port.close)
            if device is Device.PPK2:
                meter = Ppk2(port, connection)
            else:
                model = LPM01A if device is Device.LPM01A else STLINK_V3PWR
                meter = PowerShield(port, connection, model)
        on_failure.pop_all()
    return meter


def _serial_device(connection: MeterConnection, links: Links) -> Device:
    if connection.model:
        return Device(connection.model)
    usb_id = links.usb_id(connection.resource)
    if usb_id is None:
        return Device.PPK2  # Its driver confirms that, with a query that changes nothing.
    device = DEVICES_BY_USB_ID.get(usb_id)
    if device is None or device is Device.STLINK:
        what = "a board's ST-LINK" if device else f"USB device {usb_id[0]:04X}:{usb_id[1]:04X}"
        raise InputError(
            f"{connection.resource} is {what}, not a meter that Microjoule knows. "
            "Choose the meter's port, or name the meter's model in the bench file."
        )
    return device
