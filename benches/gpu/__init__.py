"""The checks for a real GPU, and the bundle that takes them to one. See docs/guides/gpu.md."""
