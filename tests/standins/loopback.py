"""Keeps tests off the network, whatever a library decides to call."""

_LOCAL = ("127.0.0.1", "::1", "localhost", None)


def refuse_other_hosts(event, arguments):
    """An audit hook."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in _LOCAL:
        raise RuntimeError(f"A test tried to reach {host}")
