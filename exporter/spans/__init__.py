"""Traces and stalls to OTLP spans, and their delivery."""
