"""DataFrames to figures and to the HTML page."""
