"""Descriptions of file system errors, for messages."""

import sys

# ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION.
_WINDOWS_LOCK_ERRORS = (32, 33)


def _is_lock_error(error: OSError) -> bool:
    # polars gives the code only in its message.
    return sys.platform == "win32" and any(
        getattr(error, "winerror", None) == code or f"(os error {code})" in str(error) for code in _WINDOWS_LOCK_ERRORS
    )


def describe_os_error(error: OSError) -> str:
    """Return the cause of `error` and any remedy, ending in a full stop."""
    if _is_lock_error(error):
        return "it is open in another program. Close it there, and try again."
    cause = str(error.strerror or error).removesuffix(".")
    # On Windows, `open` reports a sharing violation as EACCES, without `winerror`.
    if isinstance(error, PermissionError):
        return f"{cause}. If it is open in another program, such as Excel, close it there and try again."
    return f"{cause}."
