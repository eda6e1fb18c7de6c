"""Each front end turns one language into a `Program`."""
