"""The error that reaches the user as one line, without a traceback."""


class UsageError(Exception):
    """Wrong usage, an unreadable input or a broken set-up. The message gives the cause and the remedy."""


class Damaged(UsageError):
    """A stored file is not what covfuzz wrote."""
