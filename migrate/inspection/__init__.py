"""`bcmigrate inspect`: what a file holds.

command    walks through a file, and prints text or JSON
facts      what a module says of itself
reach      the oldest LLVM that it can be taken to
kernels    its kernels, with their bounds and images
lines      those facts for people
records    `--records`
"""
