"""The rhythm's part in a conversation: cues that start a turn, and holds that delay one."""
