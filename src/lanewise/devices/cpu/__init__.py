"""The host's own cores as a device."""
