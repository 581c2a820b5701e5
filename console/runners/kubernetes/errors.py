"""The one error that talking to a cluster raises."""

from store.errors import UserError
from store.text import one_line


class ClusterError(UserError):
    def __init__(self, message: str, status: int | None = None) -> None:
        """`status` is the server's, if it answered."""
        super().__init__(one_line(message, 500))
        self.status = status


class SilenceError(ClusterError):
    """The server kept the connection open and said nothing."""
