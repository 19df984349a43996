"""The energy of each row of a session."""

import numpy as np
from numpy.typing import NDArray

from analysis.energy.figures import analyse_energy
from recordings.session import Session


def row_energies_j(session: Session) -> NDArray[np.float64]:
    return analyse_energy(session).row_energies_j


def row_uncertainties_j(session: Session, _: NDArray[np.float64]) -> NDArray[np.float64]:
    return analyse_energy(session).row_uncertainties_j
