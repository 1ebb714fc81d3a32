"""The errors that users can act on. Library code raises them, and `cli.main` prints them and exits."""


class LeanscaffoldError(Exception):
    """An error with a message for the user, and optionally a location and a hint."""

    exit_code = 4

    def __init__(self, message: str, *, file: str | None = None, line: int | None = None, hint: str = "") -> None:
        location = "" if file is None else f"{file}: " if line is None else f"{file}:{line}: "
        super().__init__(location + message)
        self.hint = hint


class InputError(LeanscaffoldError):
    """Bad input or usage."""

    exit_code = 2


class EnvironmentFailure(LeanscaffoldError):
    """A failure of the machine or the network, such as a missing toolchain, a network error or a full disk."""

    exit_code = 3
