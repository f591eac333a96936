"""Gives intrinsics their older forms. A reader takes one that it lacks for an external function.

declared        which of a module's intrinsics a release has
code            builds the instructions of a lowering
lowering        replaces the calls to an intrinsic, and its declaration
"""
