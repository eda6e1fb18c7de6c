"""`lanewise doctor`: why a program sees no platform or device, and what mends that."""
