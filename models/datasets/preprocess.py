"""The user's own function that makes a model's input."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.user_function import UserFunction


class Preprocessor(UserFunction):
    def __call__(self, *arguments: Any) -> tuple[NDArray[np.float32], ...]:
        """An error's message continues a sentence that begins with the input's name."""
        with self.running(f"makes {self.name} fail"):
            result = self.call(*arguments)
            if result is None:
                raise TypeError("it returned nothing")
            # Copied, since a function may return the same buffer each time.
            parts = result if isinstance(result, tuple) else (result,)
            return tuple(np.array(part, np.float32) for part in parts)
