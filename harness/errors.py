"""The one exception for mistakes that a user can fix."""


class InputError(ValueError):
    """A file, name or option is wrong. The message is one sentence that names the cause."""
