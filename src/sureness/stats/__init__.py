"""Statistics that know nothing of images, tables or files."""
