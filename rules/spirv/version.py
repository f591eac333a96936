from formats.ir import Function, Module
from formats.light import re
from rules import Findings, Options, change, note, rule
from rules.maps import GENERIC
from rules.spirv import used
from rules.spirv.intrinsics import needs_builtins
from rules.spirv.reader import TRIPLE, spirv_reader

_VERSION, _SOURCE = "opencl.ocl.version", "spirv.Source"
_PLAIN_NAME = r"_Z([1-9][0-9]{0,5})"
# The names that the translator takes for OpenCL's, whatever their parameters are.
_BUILTIN = (
    r"(atom|atomic|async_work_group|convert|enqueue|fast|get|half|intel|native|sub_group"
    r"|work_group|ndrange|bitfield)_\w*|v(load|store)\w*|(read|write|reserve|commit)_\w*"
    r"|a?(sin|cos|tan)(h|pi)?|atan2(pi)?|(exp|log)(2|10|m1|1p|b)?|erfc?|[lt]gamma(_r)?|pow[nr]?"
    r"|r?sqrt|cbrt|rootn|hypot|ceil|floor|rint|round|trunc|copysign|f(abs|dim|ma|max|min|mod)"
    r"|fract|frexp|ilogb|ldexp|mad(24|_hi|_sat)?|(max|min)(mag)?|modf|nan|nextafter|remainder"
    r"|remquo|sincos|[suf]?_?(abs|abs_diff|add_sat|sub_sat|r?hadd|clamp|mul24|mul_hi|upsample)"
    r"|[suf]_?(max|min|mad)\w*|c[lt]z|popcount|rotate|degrees|radians|mix|(smooth)?step|sign(bit)?"
    r"|cross|dot(_acc_sat)?|distance|length|normalize|any|all|(bit)?select|shuffle2?|prefetch"
    r"|is(equal|notequal|greater|greaterequal|less|lessequal|lessgreater|finite|inf|nan|normal)"
    r"|is(un)?ordered|barrier|mem_fence|wait_group_events|to_(global|local|private)|printf"
    r"|bit_reverse|(retain|release|is_valid|create_user)_\w*"
)


# Before the rules that ask whether a module is OpenCL.
@rule("spirv-version", order=TRIPLE)
def version(module: Module, options: Options) -> Findings:
    """Tells the translator that a module without a language, such as plain C, is OpenCL.

    After `--target llvm-spirv-19`:

        !opencl.ocl.version = !{!0}
        !0 = !{i32 2, i32 0}

    Otherwise it leaves `get_global_id` and all other builtins as imports, and a runtime takes the
    module for OpenCL 1.2, which has no generic pointers. The translator goes by the name alone, so
    a module with a function of its own such as `dot` stays as it is, with a note.
    """
    reader, metadata = spirv_reader(module, options), module.metadata
    if not reader or reader.is_backend or metadata.named(_VERSION) or metadata.named(_SOURCE):
        return
    named = [f for f in module.symbols.with_prefix("_Z") if isinstance(f, Function)]
    builtins = {f: tail for f in named if (tail := _builtin_parameters(f.name)) is not None}
    if own := [f for f, tail in builtins.items() if not f.is_declaration or _has_class(tail)]:
        yield note(
            f"{own[0]} has the name of an OpenCL builtin, so its module is not marked as OpenCL, "
            f"and the runtime has to find the real builtins by their names"
        )
    elif builtins or _has_generic_pointers(module) or needs_builtins(module, reader):
        metadata.set_named(_VERSION, [metadata.node(2, 0)])
        yield change(None, f"!{_VERSION}", None, "2.0")


def _has_generic_pointers(module: Module) -> bool:
    """Or will have them, in its lists of used symbols."""
    return GENERIC in module.types.spaces() or any(kept for _, _, kept in used.lists(module))


def _builtin_parameters(name: str) -> str | None:
    """The mangled parameters, if the function's own name is a builtin's."""
    size = re.match(_PLAIN_NAME, name)
    end = size.end() + int(size[1]) if size else 0
    return name[end:] if size and re.fullmatch(_BUILTIN, name[size.end() : end]) else None


def _has_class(parameters: str) -> bool:
    """Whether they have a template argument, a reference, or a type that is not OpenCL's."""
    known = r"Dv[0-9]+_|Dh|U3AS[0-9]|U7_Atomic|S[0-9A-Z]?_|[0-9]+(ocl_|memory_|ndrange_t)[a-z0-9_]*"
    return not re.fullmatch(r"[a-zPKV]*", re.sub(known, "", parameters))
