"""Spilling of call records to an anonymous temporary file, so they need not fit in memory."""

import tempfile
from collections.abc import Iterable

import numpy as np

from desktop_app.model.calls.records import RECORD_DTYPE
from desktop_app.model.core import limits
from desktop_app.model.core.arrays import Array
from desktop_app.model.core.errors import InputError


def spill_records(batches: Iterable[Array]) -> Array:
    """Write `batches` of call records, all of one dtype, to a temporary file; return its read-only memory map."""
    try:
        with tempfile.TemporaryFile(prefix="churnscope-") as file:
            record_count, dtype = 0, RECORD_DTYPE
            for batch in batches:
                record_count, dtype = record_count + len(batch), batch.dtype
                limits.CALLS.check_count(record_count)
                file.write(batch.view(np.uint8).data)
            file.flush()
            return np.memmap(file, dtype, "r", shape=record_count) if record_count else np.empty(0, dtype)
    except OSError as error:
        raise InputError(
            f"the call records could not be held in the temporary folder ({error.strerror}). Free "
            "some space there, or set TMPDIR to another folder."
        ) from error
