"""From the command line's paths to each file's outcome.

search    the files below a directory, less those excluded
inputs    says where each file goes
job       reads, migrates and writes one file
mapped    a large file, without reading it
thin      follows a thin archive to its members
helpers   processes that work ahead on one file
shares    migrates the modules of one container in several processes
turns     which of them takes which modules
groups    gives jobs to workers, small ones several at a time
pool      worker processes
packing   the form in which their results travel
forking   signals and cores, around a fork
runner    a whole run
"""
