"""The failure that ends a command with status 2."""


class UsageError(Exception):
    """The command cannot do its job. The message is for the user."""
