"""The Python interface, one file a command. The command line is a thin layer over it."""
