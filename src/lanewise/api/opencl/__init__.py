"""The OpenCL front door. The build imports this package, so it imports nothing itself."""
