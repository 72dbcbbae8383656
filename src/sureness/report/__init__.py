"""One offline HTML file from templates and finished results."""
