"""Discord's voice transport. `link` is the way in.

discord.py supplies only the main gateway's part. Its own voice client cannot receive, outlives
a call by a thread, and hides or mishandles the close codes that decide whether to rejoin.
"""
