"""`audit --format diff`: how a migration changes a module's text.

module       prints a module before and after, and finds the changes that do not show
numbering    keeps `!N` and `#N` from shifting
lines        matches the lines of two texts, and writes unified hunks
"""
