"""Many cases at once: sweeps, files of cases and of results, and clusters."""
