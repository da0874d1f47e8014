"""Runs the engines: the joblib split by first move, shared memory, stopping and progress."""
