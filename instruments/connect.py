"""From a bench file's settings to an open supply or meter."""

from core.errors import InputError, suggest
from instruments.discovery import STLINK_USB_IDS
from instruments.drivers import METERS
from instruments.links.link import Links, closed_on_failure
from instruments.manual_steps import Prompter
from instruments.meters.meter import AnyMeter
from instruments.settings import (
    FROM_METER,
    HAND_SET,
    JOULESCOPE,
    SCOPE,
    MeterConnection,
    SupplyConnection,
)
from instruments.supplies.hand_set import HandSetSupply
from instruments.supplies.scpi_supply import ScpiSupply
from instruments.supplies.supply import Supply


def open_supply(
    connection: SupplyConnection,
    links: Links,
    operator: Prompter,
    meter: AnyMeter | None = None,
) -> Supply:
    """`meter` is needed only when it is the supply, which closing the meter then releases."""
    if connection.resource.lower() == HAND_SET:
        return HandSetSupply(operator, connection.tolerance)
    if connection.resource.lower() == FROM_METER:
        if meter is None or not meter.streams:
            raise InputError(
                f'The supply is given as "{FROM_METER}", which needs a meter that can power the '
                "board: a PPK2, an X-NUCLEO-LPM01A or an STLINK-V3PWR."
            )
        return meter.as_supply()
    link = links.open_visa(connection.resource, connection.timeout, connection.baud)
    with closed_on_failure(link):
        return ScpiSupply(link, connection)


def open_meter(connection: MeterConnection, links: Links) -> AnyMeter:
    model = connection.model or _recognise_meter(connection, links)
    if model not in METERS:
        raise InputError(f'There is no meter "{model}". {suggest(model, METERS)}')
    return METERS[model].open(connection, links)


def _recognise_meter(connection: MeterConnection, links: Links) -> str:
    if connection.is_scope:
        return SCOPE
    if connection.resource.lower().partition(":")[0] == JOULESCOPE:
        return JOULESCOPE
    usb_id = links.usb_id(connection.resource)
    if usb_id is None:
        return "ppk2"  # Its driver confirms that, with a query that changes nothing.
    for model, driver in METERS.items():
        if driver.usb_id == usb_id:
            return model
    what = f"USB device {usb_id[0]:04X}:{usb_id[1]:04X}"
    if usb_id in STLINK_USB_IDS:
        what = "a board's ST-LINK"
    raise InputError(
        f"{connection.resource} is {what}, not a meter that Microjoule knows. "
        "Choose the meter's port, or name the meter's model in the bench file."
    )
