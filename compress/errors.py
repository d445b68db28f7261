"""The error that users can fix."""


class InputError(Exception):
    """Bad input. The message is one line that names the file or flag, the cause and the fix."""
