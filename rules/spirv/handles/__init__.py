"""A handle is an image, a sampler, an event, a pipe, a queue or a pipe's reservation.

kinds       the handles, and each one's spelling as a struct, a target type and in a name
evidence    what a function's type, name and metadata say of its parameters
flow        the values that carry one handle, and what joins them
retype      gives such values their new type
general     the rule
"""
