"""The one error type for faults that a user can mend."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause; commands print it alone."""
