"""What SPIR-V's translator and backend need of a module, besides their release's format.

reader      which of them has to take the module, and the order of the rules
triple      the triple and layout that each wants
names       mangled names in today's spelling
kernels     `!opencl.kernels` as attachments
handles/    images, samplers, events and their kin in the reader's types
"""
