"""The one error that is not an entry's."""


class CannotStart(Exception):
    """Nothing was checked, and the exit status is 2. The message names the cause."""
