"""What builds need.

linker         `bcmigrate link`
linker_line    finds the inputs in a linker's arguments
response       `@FILE`
depfile        `--depfile`
"""
