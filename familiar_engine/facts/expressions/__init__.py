"""JavaScript-style expressions. Every name and method is looked up in a table of our own."""
