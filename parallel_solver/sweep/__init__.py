"""Groups many cases, and runs the groups here or on a cluster."""
