"""What a product asks of a model: prices, field conditions and limits."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_validator

from analysis.catalogue import FIGURES, Better
from analysis.limit_syntax import Limit, parse_limit
from core.errors import InputError, suggest
from core.settings import (
    Amperes,
    Fraction,
    Seconds,
    Settings,
    Volts,
    reads,
    refuse_thousands,
    writes,
)
from core.units import parse_quantity

OWN_RULE: Literal["default"] = "default"  # As a threshold: decide as the model does, untuned.
SECONDS_PER_YEAR = 31_557_600
# Each word of `priorities`, and its objectives. An objective is the first of its figures that any
# session knows.
PRIORITIES = {
    "cost": (("cost.per_decision",),),
    "accuracy": (
        ("accuracy.miou", "accuracy.map", "accuracy.top1", "accuracy.auc", "regression.rmse"),
    ),
    "energy": (
        (
            "energy.per_decision",
            "energy.mean_per_inference",
            "energy.per_inference",
            "application.mean_current",
            "waveform.mean_current",
            "waveform.mean_power",
        ),
    ),
    "latency": (("latency.p50",),),
    "memory": (("memory.flash",), ("memory.ram",)),
}

_SECONDS_PER_DAY = 86400
_SPANS_S = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": _SECONDS_PER_DAY,
    "week": 7 * _SECONDS_PER_DAY,
    "month": SECONDS_PER_YEAR // 12,
    "year": SECONDS_PER_YEAR,
}


def _per_second(value: object) -> float:
    """Reads "2 per hour", "2/h", "1 % per year", "every 10 s" and "5 Hz"."""
    text = str(value).strip()
    parts = re.fullmatch(r"(.*?)\s*(?:\bper\b|/|\bevery\b)\s*([\d.,]*)\s*(.+)", text)
    try:
        if not parts and text.lower().endswith("hz"):
            return parse_quantity(text, "Hz")
        if not parts:
            raise ValueError(f'"{text}" names no time. Write it like "{text} per year".')
        amount, count, span = parts.groups()
        unit_s = _SPANS_S.get(span.lower().removesuffix("s")) or parse_quantity(f"1 {span}", "s")
        return parse_quantity(amount or "1", "") / (parse_quantity(count or "1", "") * unit_s)
    except InputError as error:
        raise ValueError(str(error)) from error
    except ZeroDivisionError as error:
        raise ValueError(f'The time in "{text}" must be more than zero.') from error


def _rate_in_words(per_s: float) -> str:
    word = next((word for word, span_s in _SPANS_S.items() if per_s * span_s > 0.999), "year")
    return f"{per_s * _SPANS_S[word]:.12g} per {word}"


def _threshold(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(name): _threshold(each) for name, each in value.items()}
    try:
        return value if value in (None, OWN_RULE) else parse_quantity(str(value), "")
    except InputError as error:
        raise ValueError(f'{error} "{OWN_RULE}" keeps the model\'s own rule.') from error


def _capacity(value: object) -> object:
    return refuse_thousands(value) if re.search(r"0\s*mAh", str(value)) else value


Number = Annotated[float, reads("")]
Amount = Annotated[Number, BeforeValidator(refuse_thousands)]
AmpereHours = Annotated[float, reads("Ah"), writes("Ah"), BeforeValidator(_capacity)]
Joules = Annotated[float, reads("J"), writes("J")]
PerSecond = Annotated[
    float, BeforeValidator(_per_second), PlainSerializer(_rate_in_words, when_used="json")
]
SharePerSecond = Annotated[
    float,
    BeforeValidator(_per_second),
    PlainSerializer(
        lambda per_s: f"{100 * per_s * SECONDS_PER_YEAR:.12g} % per year", when_used="json"
    ),
]
# A class or a revision may be a bare number in TOML, as in `positive = 1`.
Text = Annotated[str, BeforeValidator(lambda name: str(name).strip())]
Threshold = float | Literal["default"]


class Battery(Settings):
    capacity: AmpereHours = Field(gt=0, title="Capacity")
    usable: Fraction | None = Field(
        None, gt=0, le=1, title="Usable share", description="Of the capacity. All, if left out."
    )
    voltage: Volts | None = Field(
        None, gt=0, title="Voltage", description="The measured rail's, if left out."
    )
    efficiency: Fraction | None = Field(
        None, gt=0, le=1, title="Efficiency", description="Of the converter that feeds the rail."
    )
    self_discharge: SharePerSecond | None = Field(
        None, ge=0, title="Self-discharge", description="Of the capacity, as in 1 % per year."
    )
    max_current: Amperes | None = Field(
        None, gt=0, title="Largest current", description="The peak that the cell is rated for."
    )
    replacement_cost: Amount | None = Field(
        None, ge=0, title="Replacement cost", description="Of one change of battery, with labour."
    )


class TitleBlock(Settings):
    """What page one of the PDF says of itself."""

    title: Text = Field("", max_length=200, title="Title")
    project: Text = Field("", max_length=200, title="Project")
    author: Text = Field("", max_length=200, title="Author")
    revision: Text = Field("", max_length=200, title="Revision")


class DriftLimits(Settings):
    """Each limit is on the change from the first period."""

    period: Seconds | None = Field(
        None, gt=0, title="Period", description="Timed predictions are grouped by it, as in 7 d."
    )
    recall_drop: Fraction | None = Field(None, ge=0, le=1, title="Largest drop in recall")
    precision_drop: Fraction | None = Field(None, ge=0, le=1, title="Largest drop in precision")
    cost_rise: Fraction | None = Field(
        None, ge=0, title="Largest rise in cost", description="Relative, as in 20 %."
    )
    score_shift: Fraction | None = Field(
        None, ge=0, le=1, title="Largest shift in scores", description="A distance from 0 to 1."
    )

    @property
    def sets_a_limit(self) -> bool:
        return bool(self.model_dump(exclude={"period"}, exclude_none=True))


class Requirements(Settings):
    positive: Text | None = Field(
        None, title="Positive class", description="The class that recall and precision are of."
    )
    # One for all sessions, or one for each by its name.
    threshold: Annotated[Threshold | dict[str, Threshold] | None, BeforeValidator(_threshold)] = (
        Field(None, title="Threshold", description="The cheapest for each model, if left out.")
    )
    priorities: tuple[str, ...] | None = Field(
        None, title="Priorities", description="A tie within the uncertainty falls to the next."
    )
    currency: str = Field("", max_length=20, title="Currency")
    default_error_cost: Amount | None = Field(
        None, title="Price of other errors", description="Of each error with no price of its own."
    )
    decisions_per_day: Amount | None = Field(None, gt=0, title="Decisions per day")
    sleep_current: Amperes | None = Field(
        None, ge=0, title="Sleep current", description="The measured one, if left out."
    )
    other_energy: Joules | None = Field(
        None, ge=0, title="Other energy", description="For each decision, besides the inference."
    )
    application: Path | None = Field(
        None, title="Application", description="A recorded cycle in which to try each model."
    )
    energy_price_per_kwh: Number | None = Field(None, ge=0, title="Price of a kWh")
    cost: dict[Text, dict[Text, Amount]] = Field({})  # By truth, then answer.
    prevalence: dict[Text, Annotated[Fraction, Field(ge=0, le=1)]] = Field({})
    rates: dict[Text, Annotated[PerSecond, Field(ge=0)]] = Field({})  # By state.
    battery: Battery | None = None
    drift: DriftLimits | None = None
    report: TitleBlock | None = None
    limits: dict[str, str] = Field({})  # A figure's name, and text such as "<= 50 ms".

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The application's path counts from the file's folder."""
        loaded = super().load(path)
        if loaded.application is None:
            return loaded
        return loaded.model_copy(update={"application": Path(path).parent / loaded.application})

    def save(self, path: Path, overwrite: bool = False) -> None:
        application = self.application and self.application.absolute()
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            application = application and Path(os.path.relpath(application, path.parent))
        Settings.save(self.model_copy(update={"application": application}), path, overwrite)

    @field_validator("currency")
    @classmethod
    def _check_currency(cls, currency: str) -> str:
        # The two bytes of a Chinese character can also be valid UTF-8, for a rare letter.
        if len(currency) == 1 and currency.isalpha() and "\u0460" <= currency < "\u0800":
            raise ValueError(
                f'"{currency}" is not a currency. The file\'s encoding is the likely cause: '
                "save it as UTF-8."
            )
        return currency

    @field_validator("priorities", mode="before")
    @classmethod
    def _check_priorities(cls, given: Any) -> Any:
        names = given.replace(",", " ").split() if isinstance(given, str) else given
        for name in map(str, names if isinstance(names, list | tuple) else ()):
            if name not in PRIORITIES and name not in FIGURES:
                hint = suggest(name, [*PRIORITIES, *FIGURES])
                raise ValueError(f'"{name}" is not an objective or a figure. {hint}')
            if name in FIGURES and FIGURES[name].better is Better.NEITHER:
                raise ValueError(f"{name} cannot rank models: neither more nor less is better.")
        return names or None

    @field_validator("limits", mode="before")
    @classmethod
    def _join_dotted_names(cls, table: Any) -> Any:
        """Without its quotes, TOML reads `latency.p99` as a table inside the table."""
        if not isinstance(table, Mapping):
            return table
        limits = {}
        for name, limit in table.items():
            inner = cls._join_dotted_names(limit) if isinstance(limit, Mapping) else {"": limit}
            for part, text in inner.items():
                figure = f"{name}.{part}" if part else name
                if figure in limits:
                    raise ValueError(f"{figure} has two limits.")
                limits[figure] = str(text)
        return limits

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        self.parsed_limits()
        if sum(self.prevalence.values()) > 1 + 1e-9:
            raise ValueError("The prevalences add up to more than 100 %.")
        if self.prices_energy and self.decisions_per_day is None and self.application is None:
            raise ValueError("A price of energy or of a battery needs decisions_per_day.")
        return self

    def parsed_limits(self) -> tuple[Limit, ...]:
        return tuple(parse_limit(name, text, self.currency) for name, text in self.limits.items())

    def threshold_for(self, session: str) -> Threshold | None:
        """None leaves the choice to the report."""
        return self.threshold.get(session) if isinstance(self.threshold, dict) else self.threshold

    @property
    def priced_classes(self) -> tuple[str, ...]:
        answers = (said for row in self.cost.values() for said in row)
        return tuple(dict.fromkeys([*self.cost, *answers]))

    @property
    def prices_errors(self) -> bool:
        return any(self.cost.values()) or self.default_error_cost is not None

    @property
    def prices_energy(self) -> bool:
        prices_battery = self.battery is not None and self.battery.replacement_cost is not None
        return prices_battery or self.energy_price_per_kwh is not None

    @property
    def decision_period_s(self) -> float | None:
        return _SECONDS_PER_DAY / self.decisions_per_day if self.decisions_per_day else None
