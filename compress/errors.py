"""The error that users can fix."""


class InputError(Exception):
    """Bad input. The message is one line that names the file or flag, the cause and the fix."""


class BudgetMissed(InputError):
    """The nearest `model` that could be made misses a budget."""

    def __init__(self, message: str, model: object = None) -> None:
        super().__init__(message)
        self.model = model
