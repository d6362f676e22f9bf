"""Splitting a long reply into messages."""


def split_message(text: str, limit: int) -> list[str]:
    raise NotImplementedError
