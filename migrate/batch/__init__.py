"""From the command line's paths to each file's outcome.

inputs    finds the files, and says where each goes
job       reads, migrates and writes one file
thin      follows a thin archive to its members
pool      worker processes
runner    a whole run
"""
