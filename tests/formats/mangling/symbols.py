"""Names and signatures out of LLVM's text, and the round trip that every test makes."""

import re

from formats.mangling import Parameter, Renamer
from tests.tools import run, tool

PRIVATE_ZERO = (0, 1, 2, 3, 4)
GENERIC_ZERO = (4, 1, 2, 3, 0)
AMDGPU = (5, 1, 4, 3, 0)

GLOBAL = re.compile(r'^(?:(define|declare) [^@\n]*)?@"?(_+Z[^" (]*)"?(.*)', re.MULTILINE)
GROUP = re.compile(r"\([^()]*\)|<[^<>]*>|\{[^{}]*\}|\[[^][]*\]")


def parameter(text):
    role = "sret" if " sret" in text else "byval" if re.search(" by(val|ref)", text) else ""
    pointer = re.match(r"ptr\b(?: addrspace#(\d+))?", text) or re.search(
        r"(?:addrspace#(\d+))?\*(?!.*\*)", text
    )
    return Parameter(int(pointer[1] or 0) if pointer else None, role)


def signature(text):
    """From the text that follows a function's name."""
    text = re.sub(r'"[^"]*"', "", re.sub(r"addrspace\((\d+)\)", r"addrspace#\1", text))[1:]
    while GROUP.search(text):
        text = GROUP.sub("_", text)
    words = (word.strip() for word in text.partition(")")[0].split(","))
    return tuple(parameter(word) for word in words if word not in ("", "..."))


def symbols(text):
    """Each mangled name of a module, in order, with its signature."""
    return {
        name: signature(rest) if keyword else None
        for keyword, name, rest in GLOBAL.findall(text.decode("latin-1"))
    }


def compiled(source, *options, version=22):
    clang = tool("clang", version)
    options = ("-S", "-emit-llvm", "-O0", "-w", "-o", "-", *options)
    return symbols(run(clang, *options, "-", stdin=source.encode()))


def opencl(source, language, target, *options, version=22):
    standard = {"cl": "-cl-std=CL2.0", "clcpp": "-cl-std=clc++"}[language]
    options = ("-x", language, standard, "-target", target, "-nogpulib", *options)
    return compiled(source, *options, version=version)


def moved(parameters, source, target):
    moves = dict(zip(source, target, strict=True))
    return parameters and [p._replace(space=moves.get(p.space, p.space)) for p in parameters]


def renamed(module, source, target):
    """The new names in order. They must not collide, and the filter must not miss one."""
    renamer = Renamer(source, target)
    new = [renamer.rename(name, parameters) for name, parameters in module.items()]
    assert len(set(new)) == len(new)
    assert all(renamer.may_change(a) for a, b in zip(module, new, strict=True) if a != b)
    return new


def exceptions(module, source, target):
    """The names that do not come back."""
    there = renamed(module, source, target)
    back = Renamer(target, source)
    return [
        old
        for (old, parameters), new in zip(module.items(), there, strict=True)
        if back.rename(new, moved(parameters, source, target)) != old
    ]
