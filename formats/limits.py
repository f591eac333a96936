"""Every bound on hostile input. Each is far above what real files need; see docs/limits.md."""

BLOCK_DEPTH = 32
ABBREVS_PER_BLOCK = 1024
ABBREV_FIELDS = 1024
OPERANDS_PER_BIT = 2

CAST_DEPTH = 64
FUNCTION_PARAMETERS = 1 << 14
# No LLVM has wider ones.
INTEGER_BITS = (1 << 24) - 1
SPLAT_ELEMENTS = 1 << 12
# A few bytes can declare a vector or an integer of any length, and each part costs instructions.
LOWERED_ELEMENTS = 4096
# Types share their parts, so a small table can describe one whose spelling never ends.
MANGLED_TYPE_PARTS = 10_000

CONTAINER_DEPTH = 16
DECOMPRESSED_BYTES = 1 << 31
DECOMPRESSION_RATIO = 4096  # of all that one input decompresses to, to that input

NAME_BYTES = 1 << 20
MEMBER_NAME_BYTES = 4096
STRING_REUSE = 16  # of the names read from a string table, to the file that has the table
NODE_REUSE = 16  # of the operands read for annotations, to the bytes of the file

MANGLING_DEPTH = 128
MANGLING_PARAMETERS = 256  # of a name that is compared with its signature
MANGLING_READINGS = 256  # ways to read one name that are tried
MANGLING_STEPS = 1 << 17  # components visited over all those readings

RESPONSE_FILE_DEPTH = 16
