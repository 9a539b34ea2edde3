"""What `gpu-kit/run` does. It needs only Python's standard library; the peers are timed where they are installed."""
