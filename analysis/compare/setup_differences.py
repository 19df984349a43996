"""What, besides the model, was not the same for all sessions."""

from collections.abc import Callable, Iterator, Sequence

from analysis.compare.differences import ran_same_inputs
from analysis.formatting import join_words
from analysis.results import Difference, SessionEvaluation
from core.units import format_quantity
from core.workload import MemoryScope
from recordings.contents import Setup

_RAILS = {"mcu": "the chip alone", "board": "the whole board"}
_SCOPES: dict[MemoryScope | None, str] = {
    MemoryScope.NETWORK: "the network alone",
    MemoryScope.PROGRAM: "the whole program",
}
_ASPECTS: dict[str, Callable[[Setup], object]] = {
    "origin": lambda setup: setup.origin.value,
    "measured rail": lambda setup: (
        setup.rail and _RAILS.get(setup.rail.name or "", setup.rail.name)
    ),
    # Three digits, so that a millivolt of read-back is no difference.
    "voltage": lambda setup: (
        not (setup.meter and setup.meter.power_only)
        and setup.rail
        and format_quantity(setup.rail.voltage_v, "V", 3)
    ),
    "board": lambda setup: setup.board and setup.board.name,
    "clock": lambda setup: (
        setup.board and setup.board.clock_hz and format_quantity(setup.board.clock_hz, "Hz", 3)
    ),
    "regulator": lambda setup: setup.board and (setup.board.regulator or "").upper(),
    "instruction cache": lambda setup: (
        setup.board and {True: "on", False: "off", None: None}[setup.board.instruction_cache]
    ),
    "runtime": lambda setup: setup.board and setup.board.runtime,
    "memory counted": lambda setup: setup.memory and _SCOPES.get(setup.memory.scope),
    "meter": lambda setup: setup.meter and setup.meter.identity,
}


def describe_conditions(setup: Setup) -> dict[str, str | None]:
    return {name: str(fact) if (fact := read(setup)) else None for name, read in _ASPECTS.items()}


def may_be_one_bench(first: Setup, second: Setup) -> bool:
    """True unless the sessions show another meter, shunt or voltage."""
    benches = {
        (
            setup.meter and (setup.meter.identity.model, setup.meter.identity.serial),
            setup.meter and setup.meter.shunt_ohm,
            setup.rail and round(setup.rail.voltage_v, 1),
        )
        for setup in (first, second)
    }
    return len(benches) == 1


def find_differences(sessions: Sequence[SessionEvaluation]) -> tuple[Difference, ...]:
    conditions = {
        each.name: {"dataset": dataset} | describe_conditions(each.analysis.setup)
        for each, dataset in zip(sessions, _describe_datasets(sessions), strict=True)
    }
    found = (
        Difference(aspect, {name: facts[aspect] for name, facts in conditions.items()})
        for aspect in ("dataset", *_ASPECTS)
    )
    return tuple(one for one in found if len(set(one.values.values())) > 1)


def _describe_datasets(sessions: Sequence[SessionEvaluation]) -> Iterator[str | None]:
    """Sessions that ran the same inputs get the same words, and no others do."""
    seen: dict[str, SessionEvaluation] = {}
    for session in sessions:
        dataset, predictions = session.analysis.setup.dataset, session.analysis.predictions
        tested = predictions or session.analysis.regression
        if dataset is None or (tested is None and dataset.sha256 is None):
            yield None
        elif tested is None:
            yield f"{dataset.name} ({(dataset.sha256 or '')[:8]})"
        elif same := [words for words, other in seen.items() if ran_same_inputs(session, other)]:
            yield same[0]
        else:
            count = f"{len(tested.inputs):,} inputs"
            others = [one.analysis.setup.dataset for one in sessions if one is not session]
            words = f"{count} of {dataset.name}"
            if any(other and other.name == dataset.name for other in others):
                words = f"the {count} of {session.name}"
            seen[words] = session
            yield words


def fairness_warnings(differences: Sequence[Difference]) -> Iterator[str]:
    unlike = [one for one in differences if len(set(one.values.values()) - {None}) > 1]
    if len(unlike) == 1:
        each = dict.fromkeys(filter(None, unlike[0].values.values()))
        values = " against ".join(each) if len(each) == 2 else join_words(each, 4)
        yield f"Not like for like: the sessions differ in {unlike[0].aspect} ({values})."
    elif unlike:
        aspects = join_words(one.aspect for one in unlike)
        yield f"Not like for like: the sessions differ in {aspects}."
    if unsure := [one.aspect for one in differences if None in one.values.values()]:
        yield f"Not every session records its {join_words(unsure)}, so more may differ."
