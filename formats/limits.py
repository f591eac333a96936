"""Every bound on hostile input. Each is far above what real files need."""

BLOCK_DEPTH = 32
CONTAINER_DEPTH = 16
DECOMPRESSED_BYTES = 1 << 31
NAME_BYTES = 1 << 20
MANGLING_DEPTH = 128
