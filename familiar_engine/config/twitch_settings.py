"""Which of a stream's events the familiar hears of, and where."""

from typing import Annotated

from pydantic import Field

from familiar_engine.config.fields import Id, Lines, Number, Table


class TwitchSettings(Table):
    enabled: bool = Field(description="Whether it follows the stream of TWITCH_ACCESS_TOKEN.")
    channel_id: Id = Field(
        description="The subscribed channel in which it hears of the stream, or 0 for the console."
    )
    follows: bool = Field(description="Whether it hears of new followers.")
    subscriptions: bool = Field(description="Whether it hears of subscriptions, new and renewed.")
    gifts: bool = Field(description="Whether it hears of gifted subscriptions.")
    cheers: bool = Field(description="Whether it hears of cheers.")
    ads: bool = Field(description="Whether it hears of the start and the end of an ad break.")
    ads_immediate: bool = Field(description="Whether it hears of those without waiting.")
    redemptions: Annotated[list[str], Lines] = Field(
        description="The titles of the rewards whose redemption it hears of, one to a line.",
        json_schema_extra={"multiline": True},
    )
    batch_s: Annotated[float, Field(ge=1, le=600), Number] = Field(
        description="Events are gathered for this many seconds, and get one reply."
    )
