"""The programs compiled for each toolchain: the probe, which inspects modules, and a logger of what they read."""
