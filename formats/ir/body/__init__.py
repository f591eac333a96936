"""Function bodies. A body stays bytes until something needs it, and then goes this way:

index           one skipping scan of all bodies: which opcodes, callees and attribute lists each has
own_metadata    reads a body's metadata, and nothing else of it
origins         tells that scan which values are floating-point
decode          one body into the flat arrays of an `arena`. `operands` takes each record apart by
                the `plans` that are made from the schema, and `result_types` types each result
queries, editor questions about single instructions, and edits of them, with `use_lists`
passes          work on every instruction
parts           what the module's constants are made of
recipes         repeats one instruction's edit for its likes
typed_pointers, pointer_casts, debug_calls, call_locations, reshape
                the passes that write a module for an older reader. `edits` has what `reshape` does
encode          back to bits. With `operands`, it is the only code that knows relative ids

The rest is the Python interface over them:

bodies          finds bodies, instructions and calls, and shares each decoded body among the rules
body            one body, with its instructions, arguments, constants and blocks
builder         makes instructions
uses            finds and mends the uses of globals, in every part of a module
debug_info      edits debug info nodes, wherever they are kept
"""
