"""The module's own tables, as named things. Nothing here looks into a function's body.

block               the module block: its records, its edits, and the tables that need no other
types, type_table   types as objects; the same as flat arrays, for compiled code
attributes          attribute lists and groups
values, globals, constants
                    what has a value id
symbols             all the globals, and their names; `selection` picks some of them
metadata            strings, nodes and named lists; `metadata_entries` reads them
data_layout, string_table, metadata_strings, records
                    the encodings of single records
"""
