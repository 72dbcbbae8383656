"""The workstation: a local page over the same functions as the command line."""
