"""The error that is meant for whoever runs toolbarn, as opposed to whoever calls a tool."""


class SetupError(Exception):
    """A setting, tool set or environment that cannot work. The message names the cause and the cure, and no secret."""
