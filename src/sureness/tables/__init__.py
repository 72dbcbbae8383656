"""Tables as users save them, and the role of each column."""
