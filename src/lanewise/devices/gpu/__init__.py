"""What the NVIDIA and AMD devices have in common: all that does not call a driver."""
