"""The algorithms: synchronous functions on an immutable Network, with no Qt and no file I/O."""
