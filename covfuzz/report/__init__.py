"""What people read: the terminal and coverage reports."""
