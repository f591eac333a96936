"""Everything that is written.

files       atomic writes
permissions what a replaced file keeps
streams     standard streams, and paths such as /dev/stdout
console     plain lines for people
wording     a change in words
summary     `audit --format summary`
listings    `audit --format files` and `diff`
terminal    the progress bar and tables
counts      totals of a run
report      the JSON report
"""
