"""A user's own `.cl` files, whose result nobody knows: a vote stands in for the reference."""
