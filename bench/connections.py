"""Which of a bench's instruments can be reached, and which one an error came from."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

from bench.events import Observer
from bench.state import Connection, InstrumentState
from core.errors import MicrojouleError, Role
from instruments.boards.board import SilentBoardError
from instruments.links.link import LinkError

ROLES: tuple[Role, ...] = get_args(Role)


class Connections:
    """Safe to share between threads."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._lock = threading.RLock()
        self._states = dict.fromkeys(ROLES, InstrumentState())

    def __getitem__(self, role: Role) -> InstrumentState:
        return self._states[role]

    def __setitem__(self, role: Role, state: InstrumentState) -> None:
        with self._lock:
            self._states[role] = state
            self._observer.on_instrument(role, state)

    def update(self, role: Role, **fields: Any) -> None:
        with self._lock:
            self[role] = replace(self[role], **fields)

    def has_failed(self, role: Role) -> bool:
        return self[role].connection is Connection.FAILED

    def fail(self, role: Role, error: Exception) -> None:
        """Mark the instrument as failed, and name it in the error."""
        problem = str(error)
        if isinstance(error, MicrojouleError):
            error.instrument, problem = role, error.problem
        self.update(role, connection=Connection.FAILED, problem=problem)

    @contextmanager
    def talking_to(self, role: Role) -> Iterator[None]:
        """Mark this instrument as failed if it cannot be reached inside the block."""
        try:
            yield
        except (LinkError, SilentBoardError) as error:
            self.fail(error.instrument or role, error)  # An inner block may have named another.
            raise
