"""Writes an edited module.

module              the order of the steps; the offsets and the hash that a module holds of itself
ids                 gives what was added its place, and encodes whatever names an id that moves
batches             lets several processes encode the bodies
types, attributes   number those tables, and leave out what edits left unused
guids               keeps LLVM 23's GUIDs true
type_block          compiled: writes the types
offsets             compiled: points the symbol table at the bodies
"""
