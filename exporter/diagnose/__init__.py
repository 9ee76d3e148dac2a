"""What the events mean: true timings, the request, its cause, and stalls. No I/O, no clock."""
