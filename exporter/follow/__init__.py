"""Finds log files, reads them through rotations, and keeps the state file."""
