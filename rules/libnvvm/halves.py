from collections import Counter

from formats.ir import AttrKind, Call, Constant, Function, Module, Value
from formats.ir.memory_types import attribute_type, with_attribute_type
from formats.ir.schema import TypeCode
from formats.ir.schema.constants import INLINE_ASSEMBLY
from formats.ir.schema.fields import EXPLICIT_TYPES_LLVM
from formats.ir.schema.instructions import CALL_FAST_MATH, CALL_MUSTTAIL, CALLS
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.obstacles import obstruct
from rules.downgrade.passing import adapt_body, converted, twins
from rules.downgrade.promise import MODULE
from rules.libnvvm.reader import compiler
from rules.nvvm.kernels import kernels_of


@rule("libnvvm-halves", order=MODULE)
def halves(module: Module, options: Options) -> Findings:
    """Passes `half` between functions as `i16`, for `libnvvm-legacy`.

    Before:

        define half @twice(half %x)

    After:

        define i16 @twice(i16 %x)

    Up to CUDA 13.0, the legacy compiler silently leaves out each store of a `half` to an argument
    or a result, also inside a vector, a struct or a `byval` copy. Both types have the same place in
    PTX's calls, so modules that are migrated apart still link. Kernels stay as they are.
    """
    reader = compiler(module, options)
    if not reader or not reader.is_legacy or not module.types.table.with_code(TypeCode.HALF):
        return
    passing = _Passing(module, reader.release)
    passing.apply()
    if count := passing.counts.total():
        yield change(None, f"functions and calls that pass half ({count})", "half", "i16")


class _Passing:
    def __init__(self, module: Module, release: int) -> None:
        self.module, self.release, self.counts = module, release, Counter[str]()
        i16 = module.types.integer(16)
        self.twin = twins(module, lambda type: i16 if type.code == TypeCode.HALF else None)
        self.exempt = {f.id for f in (*kernels_of(module), *module.symbols.with_prefix("llvm."))}

    def apply(self) -> None:
        module = self.module
        functions = [f for f in module.symbols.functions if f.id not in self.exempt]
        for function in functions:
            self._copies(function)
        if module.format < EXPLICIT_TYPES_LLVM and self._obstruct_calls():
            return
        old = {f: f.value_type for f in functions if self.twin(f.value_type) is not f.value_type}
        module.set_signatures({function: self.twin(type) for function, type in old.items()})
        for function, type in old.items():
            self.counts["functions"] += 1
            if not function.is_declaration:
                adapt_body(module, function, type, self.release)
        self._calls()

    def _obstruct_calls(self) -> bool:
        """A call that states no type would take its callee's new one, and hide its half."""
        for call in self.module.bodies.calls():
            if not self._is_exempt(call) and self._passes_half(call):
                what = f"call with a half, in the format of LLVM {self.module.format},"
                obstruct(self.module, "instruction", what, call.caller, None)
                return True
        return False

    def _calls(self) -> None:
        sites = (
            (body, [handle for handle, id in body.editor.calls() if id not in self.exempt])
            for body in self.module.bodies.with_records(CALLS)
        )
        for call in one_of_each(self.module, sites, self.counts):
            assert isinstance(call, Call)
            if not self._is_exempt(call):
                self._copies(call)
                if self._passes_half(call):
                    self._call(call)

    def _is_exempt(self, call: Call) -> bool:
        return bool(call.callee and call.callee.id in self.exempt) or _is_assembly(call["callee"])

    def _passes_half(self, call: Call) -> bool:
        types = [call.type, *(a.type for a in call["arguments"] if isinstance(a, Value))]
        return any(self.twin(type) is not type for type in types)

    def _copies(self, user: Function | Call) -> None:
        types = self.module.types
        for slot in user.attributes.slots(AttrKind.BY_VAL):
            type = attribute_type(types, user.attributes, slot, AttrKind.BY_VAL)
            if types.typed_pointers:
                where = user.caller if isinstance(user, Call) else user
                signature = user.signature if isinstance(user, Call) else user.value_type
                pointees = (part.pointee for part in signature.parts[slot : slot + 1])
                if any(one and self.twin(one) is not one for one in pointees):
                    obstruct(self.module, "parameter", "that is byval with a half", where, None)
            elif type and (twin := self.twin(type)) is not type:
                user.attributes = with_attribute_type(user.attributes, slot, AttrKind.BY_VAL, twin)
                self.counts["copies"] += 1

    def _call(self, call: Call) -> None:
        if call.opcode != "call":
            obstruct(self.module, "instruction", f"{call.opcode} with a half", call.caller, None)
            return
        code, old = Code(call, self.release), call["function_type"]
        type, callee = self.twin(old), call["callee"]
        pointer = self.module.types.pointer(type, callee.type.space)
        new = code.add(
            "call",
            function_type=type,
            callee=code.pointer_cast(callee, pointer),
            arguments=[converted(code, one, self.twin(one.type)) for one in call["arguments"]],
            flags=call["flags"] & ~(CALL_FAST_MATH | CALL_MUSTTAIL),
            attributes=call.attributes,
        )
        call.replace(converted(code, new, old.parts[0]))
        self.counts["calls"] += 1


def _is_assembly(callee: Value) -> bool:
    return isinstance(callee, Constant) and callee.record.code in INLINE_ASSEMBLY
