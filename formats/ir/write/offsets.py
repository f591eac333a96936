"""Points the symbol table at the bodies. Compiled, since a library has tens of thousands."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.bitstream.writer import Relay, Writer

from formats.ir.schema import VstCode
from formats.ir.tables.globals import Function, Global
from formats.ir.tables.records import too_short

function_entry = cython.declare(cython.ulonglong, VstCode.FNENTRY)


def write_symbol_table(
    writer: Writer,
    symtab: Block,
    functions: list[Function],
    bodies: list[Block],
    origin: cython.Py_ssize_t,
    erased: list[int],
    added: dict[Global, int],
) -> None:
    """Gives each FNENTRY the words from the byte `origin` to where its body was written.

    `added` has the id that each added global would have if none were erased.
    """
    function: Function
    body: Block
    place: cython.Py_ssize_t
    if erased:
        from bisect import bisect
    # By id. No body is written at 0.
    words: Operands = Operands()
    for place in range(len(bodies)):
        function, body = functions[place], bodies[place]
        id: cython.Py_ssize_t = function.id
        if added:
            id = added.get(function, id)
        if erased:
            id -= bisect(erased, id)
        while words.size <= id:
            words.push(0)
        words.at[id] = (body.written_at - origin) // 4

    writer.enter(symtab)
    relay: Relay = Relay(writer, symtab)
    ops: Operands = relay.cursor.ops
    while relay.next():
        if relay.cursor.code == function_entry:
            if ops.size < 2:
                raise too_short(symtab.id, Record(function_entry, []), symtab.start)
            if ops.at[0] < words.size and words.at[ops.at[0]]:
                ops.at[1] = words.at[ops.at[0]]
        relay.emit()
    writer.exit()
