"""Everything that is written.

files       atomic writes
console     plain lines for people
terminal    the progress bar and tables
counts      totals of a run
report      the JSON report
"""
