"""The split by first move: worker processes, their shared memory, and the budget."""
