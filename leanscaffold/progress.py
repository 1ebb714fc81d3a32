"""The listener through which long-running library code reports what it is doing."""


class Progress:
    """Ignores all reports. Pass a subclass to show them. Its methods may be called from any thread."""

    def report_step(self, label: str, done: int = 0, total: int = 0) -> None:
        """Report the current activity, which replaces the previous one. A `total` of 0 means unknown."""

    def report_notice(self, message: str) -> None:
        """Report something that the user should still be able to read when the command has ended."""
