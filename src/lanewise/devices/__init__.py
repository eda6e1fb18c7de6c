"""`interface` says what a device is, `discovery` finds them, and each folder holds one."""
