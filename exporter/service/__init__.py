"""What `run` adds around the pipeline: the loop, checkpoints, and knowing when it is blind."""
