"""Recognises a reply that was being posted when the process was killed."""

from dataclasses import dataclass
from datetime import timedelta

import discord

from familiar_engine.domain.chat import CRASHED, SPOKEN, Turn, TurnState

# Later than this, it is likelier to be from another familiar on the same account.
_POSTED_WITHIN = timedelta(minutes=3)
_FOUND = "found on Discord after a crash"


@dataclass(frozen=True, slots=True)
class LostReply:
    turn: Turn
    message_ids: list[str]
    answers: list[Turn]


def lost_reply(latest: list[Turn], own: list[discord.Message]) -> LostReply | None:
    """`own` are the account's messages that the history lacks. Both come oldest first."""
    waiting = [turn for turn in latest if turn.reason == CRASHED and turn.thread != SPOKEN]
    posts = [it for it in own if _is_speech(it) and any(_follows(it, turn) for turn in waiting)]
    # Discord does not say which of a route's threads a post was for.
    if not posts or len({turn.room for turn in waiting}) > 1:
        return None
    answers = [turn for turn in waiting if any(_follows(post, turn) for post in posts)]
    text, (place_id, thread) = "\n".join(map(_as_stored, posts)), answers[0].room
    state, at = TurnState.DELIVERED, posts[-1].created_at
    turn = Turn(0, place_id, None, text, at, state, _FOUND, thread=thread)
    return LostReply(turn, [str(each.id) for each in posts], answers)


def _follows(post: discord.Message, turn: Turn) -> bool:
    return turn.at <= post.created_at <= turn.at + _POSTED_WITHIN


def _is_speech(post: discord.Message) -> bool:
    """Not a notice, nor the answer to a command."""
    is_notice = post.content.startswith("-# ")
    return bool(post.content) and not is_notice and not post.interaction_metadata


def _as_stored(post: discord.Message) -> str:
    return f"{post.author.name}: {post.content}" if post.webhook_id else post.content
