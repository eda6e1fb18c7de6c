"""OKRA: its C and Java interfaces, as `libokra_x86_64.so`. See docs/okra.md."""
