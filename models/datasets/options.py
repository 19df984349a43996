"""What a user can say about a dataset when its files leave it open."""

from enum import StrEnum

from pydantic import Field, field_validator

from core.settings import Settings
from core.workload import Task


class Scaling(StrEnum):
    """How stored values become the model's real-valued input."""

    REAL = "real"
    QUANTIZED = "quantized"
    UNIT = "0..1"
    SIGNED_UNIT = "-1..1"
    BYTE = "0..255"


class Resize(StrEnum):
    """How a picture of another size becomes the model's."""

    CROP = "crop"
    STRETCH = "stretch"
    PAD = "pad"


class DatasetOptions(Settings):
    """None leaves the choice to the files and the model, which refuse if they cannot settle it."""

    scaling: Scaling | None = Field(
        None,
        title="Scaling",
        description="What the stored values are: real, already quantised, or bytes for a range.",
    )
    classes: tuple[str, ...] | None = Field(
        None,
        title="Classes",
        description="The classes' names, in the order of the model's outputs.",
    )
    task: Task | None = Field(None, title="Task", description="What the model's output means.")
    resize: Resize | None = Field(
        None,
        title="Resize",
        description="For pictures of another size: crop to the centre, stretch, or pad with black.",
    )
    window: int | None = Field(
        None, ge=1, title="Window", description="Cut recordings into inputs of this many samples."
    )
    hop: int | None = Field(
        None,
        ge=1,
        title="Hop",
        description="Samples from the start of one window to the next. By default, the window.",
    )
    preprocess: str | None = Field(
        None,
        title="Preprocess",
        description="FILE.py:FUNCTION, your own code that turns a recording or a picture into the "
        "model's input.",
    )

    @field_validator("preprocess")
    @classmethod
    def _names_a_function(cls, text: str | None) -> str | None:
        if text is not None and not (":" in text and text.rpartition(":")[2].isidentifier()):
            raise ValueError('Name a file and a function in it, as in "features.py:mfcc".')
        return text
