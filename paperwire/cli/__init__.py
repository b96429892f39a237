"""The command line. Each command module parses arguments, calls one function and prints."""
