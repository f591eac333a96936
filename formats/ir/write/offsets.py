"""Points the symbol table at the bodies. Compiled, since a library has tens of thousands."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Block, Record

from formats.bitstream import Writer
from formats.ir.schema import VstCode
from formats.ir.tables.globals import Function, Global
from formats.ir.tables.records import require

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
    if erased:
        from bisect import bisect
    # By id. No body is written at 0.
    words: Operands = Operands()
    for function, body in zip(functions, bodies, strict=True):
        id: cython.Py_ssize_t = added.get(function, function.id) if added else function.id
        if erased:
            id -= bisect(erased, id)
        while words.size <= id:
            words.push(0)
        words.at[id] = (body.written_at - origin) // 4

    def write(items: list[object]) -> None:
        for item in items:
            if isinstance(item, Record) and cython.cast(Record, item).code == function_entry:
                record: Record = item
                if record.size() < 2:
                    require(symtab, record, 2)
                if record.get(0) < words.size and words.at[record.get(0)]:
                    record.set(1, words.at[record.get(0)])
        writer.write(items)

    writer.enter(symtab)
    symtab.hand_over(write)
    writer.exit()
