"""Character cards and lorebooks: reading them, unpacking them into a familiar, and writing one."""
