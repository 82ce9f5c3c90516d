"""Ways in for other programs. Each module needs its own library."""
