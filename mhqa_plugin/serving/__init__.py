"""The page and the JSON API of `allennlp mhqa serve`, and what one client may cost it."""

DEFAULT_QUEUE = 64
MAX_REQUEST_BYTES = 1_000_000
# Of a request's own paragraphs, as many as the model reads once it has selected and pruned them.
DEFAULT_MAX_TOKENS = 6_000
# For a request's body to arrive, and for the requests in hand once the server is told to stop.
BODY_SECONDS = 20
GRACE_SECONDS = 5


class Busy(Exception):
    """The queue is full."""
