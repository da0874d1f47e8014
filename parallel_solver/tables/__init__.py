"""Tables: every position of one game, solved once, and then held in memory or kept in a file."""
