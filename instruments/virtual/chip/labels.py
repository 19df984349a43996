"""Names the work in a marker window, so that the electrical model can vary the load.

A real chip's current follows its instructions. The emulator sees none of them, so it goes by the
request that opened the window, and by where the harness read its cycle counter.
"""

from dataclasses import replace

from firmware.messages import Fields, Kind, ReferenceLoad, Request
from instruments.virtual.chip.activity import ChipActivity, Work

_LOAD_WORK: dict[int, Work] = {
    ReferenceLoad.LOOP: Work.LOOP,
    ReferenceLoad.ARITHMETIC: Work.ARITHMETIC,
    ReferenceLoad.MEMORY: Work.MEMORY,
}


def label_window(window: list[ChipActivity], request: Request | None) -> list[ChipActivity]:
    """`window` is cut at each reading of the cycle counter."""
    if request is None:  # An application marks its inference unasked.
        return _merge(window, Work.INFERENCE)
    if request.kind not in (Kind.INFER, Kind.LOAD):
        return window
    first_word = Fields(request.payload).number()
    if request.kind == Kind.INFER:
        return _label_inferences(window, count=first_word)
    if first_word in _LOAD_WORK:
        return _merge(window, _LOAD_WORK[first_word])
    return window


def _merge(window: list[ChipActivity], work: Work) -> list[ChipActivity]:
    duration_s = sum(activity.duration_s for activity in window)
    return [ChipActivity(duration_s, replace(window[0].state, work=work))]


def _label_inferences(window: list[ChipActivity], count: int) -> list[ChipActivity]:
    """After a lead-in, each inference has its layers, its return, and the input's restoring."""
    lead_in, *stretches = window
    each, left_over = divmod(len(stretches), count)
    if left_over or each < 2:  # The runtime failed, or reads the counter itself.
        return _merge(window, Work.INFERENCE)
    inferring = replace(lead_in.state, work=Work.INFERENCE)
    layers = [replace(inferring, layer=layer) for layer in range(each - 2)]
    states = [*layers, inferring, lead_in.state] * count
    labelled = zip(stretches, states, strict=True)
    return [lead_in, *(ChipActivity(stretch.duration_s, state) for stretch, state in labelled)]
