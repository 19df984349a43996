"""The current that an STM32U5 draws.

Fitted to the data sheet's typical run and sleep currents, and to the 23 mW that ST measured
during inference at 160 MHz on the SMPS. The differences between kinds of work are invented.
"""

import math

import numpy as np

from instruments.virtual.chip.activity import ChipState, Work

# By voltage range, on the SMPS: standing power, and energy per cycle.
_STANDING_W = {1: 2.0e-3, 2: 1.2e-3, 3: 0.8e-3, 4: 0.5e-3}
_CYCLE_J = {1: 122e-12, 2: 110e-12, 3: 105e-12, 4: 85e-12}
_ACTIVITY = {
    Work.SLEEP: 0.29,
    Work.LOOP: 0.65,
    Work.ARITHMETIC: 0.85,
    Work.HARNESS: 0.9,
    Work.INFERENCE: 1.075,
    Work.MEMORY: 1.2,
}
_UNCACHED_FACTOR = 1.1  # Every fetch goes to flash.
_LAYER_SPREAD = 0.15
_GOLDEN_ANGLE = 2.4  # Neighbouring layers always differ, and the pattern never repeats.
_LDO_EQUIVALENT_V = 1.57  # On the LDO the current is fixed, and on the SMPS the power is.
# Stop 2 at 25 °C with the RTC on its crystal and all RAM kept: the data sheet's typical currents
# at 3.0 V. On the SMPS they vary with the rail as its figures for 8 KiB of RAM do.
_STOP_LDO_A = 20e-6
_STOP_SMPS_A = 9e-6
_STOP_RAILS_V = (1.8, 3.0, 3.3)
_STOP_SMPS_FACTORS = (5.60 / 4.25, 1.0, 4.30 / 4.25)
# The example application's sensor and radio, by the logic input of the pin that switches each on.
APPLICATION_PARTS_A = {1: 0.8e-3, 3: 12e-3}
# Leaving Stop 2 on HSI16: the charge, and the time by whether the SMPS is selected.
_WAKE_C = 30e-9
WAKE_S = {False: 22.5e-6, True: 20e-6}


def _stop_current_a(smps: bool, rail_v: float) -> float:
    if not smps:
        return _STOP_LDO_A
    return _STOP_SMPS_A * float(np.interp(rail_v, _STOP_RAILS_V, _STOP_SMPS_FACTORS))


def chip_current_a(state: ChipState, rail_v: float) -> float:
    """With any parts that the chip has switched on."""
    return _core_current_a(state, rail_v) + state.parts_a


def _core_current_a(state: ChipState, rail_v: float) -> float:
    if state.work is Work.OFF:
        return 0.0
    if state.work is Work.STOP:
        return _stop_current_a(state.smps, rail_v)
    if state.work is Work.WAKE:
        return _WAKE_C / WAKE_S[state.smps]
    activity = _ACTIVITY[state.work]
    if state.layer is not None:
        activity *= 1 + _LAYER_SPREAD * math.cos(_GOLDEN_ANGLE * state.layer)
    if state.work is not Work.SLEEP and not state.instruction_cache:
        activity *= _UNCACHED_FACTOR
    switching_w = activity * _CYCLE_J[state.voltage_range] * state.clock_hz
    power_w = _STANDING_W[state.voltage_range] + switching_w
    return power_w / (rail_v if state.smps else _LDO_EQUIVALENT_V)
