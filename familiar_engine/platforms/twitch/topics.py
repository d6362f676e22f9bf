"""The events that can be chosen, what each needs of the token, and how each is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from familiar_engine.config.twitch_settings import TwitchSettings

_MOST_NAMES = 10
_MOST_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class Topic:
    """`name` is its setting. `listeners` are the methods of twitchAPI that subscribe to it."""

    name: str
    scope: str
    listeners: tuple[str, ...]


FOLLOWS = Topic("follows", "moderator:read:followers", ("listen_channel_follow_v2",))
TOPICS = (
    FOLLOWS,
    Topic(
        "subscriptions",
        "channel:read:subscriptions",
        ("listen_channel_subscribe", "listen_channel_subscription_message"),
    ),
    Topic("gifts", "channel:read:subscriptions", ("listen_channel_subscription_gift",)),
    Topic("cheers", "bits:read", ("listen_channel_cheer",)),
    Topic("ads", "channel:read:ads", ("listen_channel_ad_break_begin",)),
    Topic(
        "redemptions",
        "channel:read:redemptions",
        ("listen_channel_points_custom_reward_redemption_add",),
    ),
)
# All of them, so that choosing another event needs no new token. Each can only read.
SCOPES = " ".join(dict.fromkeys(topic.scope for topic in TOPICS))


@dataclass(frozen=True, slots=True)
class News:
    """One line, or else a follower, since those come in crowds."""

    line: str = ""
    follower: str = ""
    ad_break_s: int = 0


def chosen(settings: TwitchSettings) -> tuple[Topic, ...]:
    return tuple(topic for topic in TOPICS if getattr(settings, topic.name))


def title_key(title: str) -> str:
    return " ".join(title.casefold().split())


def news_of(kind: str, event: Any, settings: TwitchSettings) -> News | None:
    """`event` is twitchAPI's record of that kind."""
    who = _one_line(getattr(event, "user_name", None) or "")
    if getattr(event, "is_anonymous", False) or not who:
        who = "Someone"
    match kind:
        case "channel.follow":
            return News(follower=who)
        case "channel.subscribe" if not event.is_gift:  # The gift is an event of its own.
            return News(f"{who} subscribed at {_tier(event)}.")
        case "channel.subscription.message":
            months = f", for month {event.cumulative_months}" if event.cumulative_months else ""
            said = _saying(event.message and event.message.text)
            return News(f"{who} subscribed again at {_tier(event)}{months}{said}")
        case "channel.subscription.gift":
            gift = "a subscription" if event.total == 1 else f"{event.total:,} subscriptions"
            return News(f"{who} gave {gift} at {_tier(event)}.")
        case "channel.cheer":
            bits = "1 bit" if event.bits == 1 else f"{event.bits:,} bits"
            return News(f"{who} cheered {bits}{_saying(event.message)}")
        case "channel.channel_points_custom_reward_redemption.add":
            if title_key(event.reward.title) in map(title_key, settings.redemptions):
                reward = _one_line(event.reward.title)
                return News(f'{who} redeemed "{reward}"{_saying(event.user_input)}')
        case "channel.ad_break.begin":
            seconds = event.duration_seconds
            return News(f"An ad break of {seconds} seconds began.", ad_break_s=seconds)
    return None


def followers_line(names: Sequence[str]) -> str:
    shown = list(names[:_MOST_NAMES])
    if len(names) > _MOST_NAMES:
        shown.append(f"{len(names) - _MOST_NAMES:,} more")
    *most, last = shown
    return f"{', '.join(most)} and {last} followed." if most else f"{last} followed."


def _tier(event: Any) -> str:
    return f"tier {event.tier[0]}"  # Twitch counts them in thousands.


def _saying(text: str | None) -> str:
    return f', saying "{_one_line(text)}"' if text and text.strip() else "."


def _one_line(text: str) -> str:
    """So that a viewer's words cannot pose as another event."""
    return " ".join(text.split())[:_MOST_CHARACTERS]
