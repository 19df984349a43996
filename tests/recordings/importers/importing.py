"""What the tests of the importers share."""

import numpy as np

from core.samples import Channel
from recordings.importers.files import import_files
from recordings.importers.options import ImportOptions
from recordings.session import open_session

CURRENT_A = [0.0105, 0.0125, 0.0135, 0.0115]
ROWS = "0,10.5\n0.5,12.5\n1,13.5\n1.5,11.5\n"  # In ms and mA.
VOLTS = "0,0.021\n5e-4,0.025\n1e-3,0.027\n1.5e-3,0.023\n"  # Across 2 ohm.
CLEAN = "Time (ms),Current (mA)\n" + ROWS
SHUNT = {"shunt": "2 ohm"}


def imported(folder, *paths, **options):
    out = folder / "imported.h5"
    import_files(paths, out, ImportOptions.from_table(options, "The options"), overwrite=True)
    return open_session(out)


def imported_text(folder, text, encoding="utf-8", **options):
    (folder / "table.csv").write_bytes(text.encode(encoding))
    return imported(folder, folder / "table.csv", **options)


def values(session, channel=Channel.CURRENT):
    return session.waveform.samples(channel, 0, session.waveform.sample_count)


def assert_waveform(session, rate_hz, current_a):
    assert session.waveform.rate_hz == rate_hz
    np.testing.assert_allclose(values(session), current_a, rtol=2e-7)
