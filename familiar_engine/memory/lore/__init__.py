"""Lorebooks: the operator's entries, which join a prompt when their keys come up."""
