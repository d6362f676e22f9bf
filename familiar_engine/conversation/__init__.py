"""From a message's arrival to its answer, and the operations that steer it."""
