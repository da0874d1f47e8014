"""What takes several solves to find: a game's length, and why its outcome holds."""
