"""A module's facts for people. One that the module does not state has no line."""

from collections.abc import Iterator

from migrate.inspection.facts import Facts
from migrate.inspection.kernels import Kernel
from migrate.inspection.reach import REFUSAL
from migrate.output import wording

_STOPS = 8


def lines(facts: Facts) -> Iterator[str]:
    return (f"  {label:<12}{value}" for label, value in _rows(facts) if value)


def _rows(facts: Facts) -> Iterator[tuple[str, str]]:
    yield "producer", facts["producer"] or "not stated: LLVM 3.7 or older"
    yield from _reach(facts)
    yield "triple", facts["triple"] or "none"
    yield "layout", facts["layout"] or "none"
    yield "GPU", ", ".join(facts["gpu_architectures"])
    yield "PTX", ", ".join(facts["ptx_versions"])
    yield "NVVM IR", ", ".join(facts["nvvmir_versions"])
    if (version := facts["code_object_version"]) is not None:
        yield "code object", f"version {version}"
    yield "pointers", facts["pointers"]
    yield "functions", ", ".join(f"{n} {state}" for state, n in facts["functions"].items())
    if found := facts["address_map"]:
        yield "map", f"{found['name'] or 'none'}: {found['why']}"
        if spaces := dict(found["spaces"]):
            functions = spaces.pop("functions")
            data = ", ".join(f"{name} {number}" for name, number in spaces.items())
            yield "spaces", f"{data}; functions in {functions}"
        yield from (("marker", wording.fact(fact)) for fact in found["marker"])
    yield from (("kernel", _kernel(kernel)) for kernel in facts["kernels"])
    yield from (("annotation", annotation) for annotation in facts["annotations"])


def _reach(facts: Facts) -> Iterator[tuple[str, str]]:
    if facts["oldest_llvm"]:
        yield "reaches", f"LLVM {facts['oldest_llvm']}"
    for stop in facts["obstacles"][:_STOPS]:
        what = stop["what"] if stop["kind"] == REFUSAL else f"the {stop['kind']} {stop['what']}"
        first, others = stop["where"][:1], len(stop["where"]) - 1
        yield "stopped by", " in ".join([what, *first]) + f" and {others} more" * (others > 0)
    if (rest := len(facts["obstacles"]) - _STOPS) > 0:
        yield "stopped by", f"{rest} more, which --format json lists"


def _kernel(kernel: Kernel) -> str:
    parts = [] if kernel["defined"] else ["only declared"]
    for name, bound in kernel["bounds"].items():
        value = f'"{bound}"' if isinstance(bound, str) else ",".join(map(str, bound))
        parts.append(f"{name} {value}")
    parts += [f"parameter {i['parameter']} is a {i['access']} image" for i in kernel["images"]]
    return f"@{kernel['name']}{': ' if parts else ''}{'; '.join(parts)}"
