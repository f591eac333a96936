"""What builds need.

linker         `bcmigrate link`, which uses:
  command        tells a compiler driver from a linker, and finds the inputs of either
  driver_line    the arguments of GCC and clang
  device_libs    those that make clang link bitcode while it compiles
  linker_line    the arguments of GNU ld, gold, lld and llvm-link
  option_tables  which options take a value
  scripts        the files that a linker script names
  found          what those report
  words          edits arguments, also inside response files and `-Wl,` lists
  child          runs the linker, and stops it
response       bcmigrate's own `@FILE`
depfile        `--depfile`
"""
