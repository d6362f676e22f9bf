"""A Twitch stream's events, brought into one channel."""
