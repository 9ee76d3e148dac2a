"""One file a command. Each is imported only when it runs, with the libraries that it needs."""
