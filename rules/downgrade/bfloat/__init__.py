"""Older backends stop at `bfloat`, cut off its low bits, or take it for `half`.

backends        what each of them lacks
calls           the first rule: intrinsics and atomic operations become plain instructions
conversion      the second rule: it replaces those instructions, and then the type
arithmetic      the same results from `float` and integers
"""
