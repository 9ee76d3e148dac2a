"""What happened, summed up in bounded memory, and its text, JSON and HTML forms."""
