"""Parses a file into headings, paragraphs and tables. All but `process` runs in a child process."""
