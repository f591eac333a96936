"""A call, invoke or callbr instruction."""

from formats import limits
from formats.errors import FormatError, Refusal
from formats.ir.attributes import Attributes
from formats.ir.body import Body, Line
from formats.ir.codes import Cast, FuncCode
from formats.ir.resolve import Role
from formats.ir.types import Type
from formats.ir.values import Alias, Function, Value

_CONVENTION = 0x3FF


def strip_aliases(value: Value) -> Value:
    """The value under any casts and aliases."""
    for _ in range(limits.CAST_DEPTH):
        value = value.strip_casts()
        if not isinstance(value, Alias) or value.is_ifunc:
            return value
        value = value.target
    raise FormatError(f"aliases nest more than {limits.CAST_DEPTH} deep", value.module.block.start)


class Call:
    def __init__(self, body: Body, line: Line) -> None:
        self._body = body
        self._line = line
        self._ops = line.record.ops
        self._callee = line.roles.index(Role.OF_CALLEE)
        self._shift = 0 if line.record.code == FuncCode.INST_INVOKE else 1

    @property
    def caller(self) -> Function:
        return self._body.function

    @property
    def callee(self) -> Function | None:
        """The function, also through casts and aliases. None for a call through a pointer."""
        value = self._body.module_value(self._ops[self._callee])
        value = value and strip_aliases(value)
        return value if isinstance(value, Function) else None

    @property
    def _direct_callee(self) -> Function | None:
        function = self.callee
        return function if function and function.id == self._ops[self._callee] else None

    def redirect(self, function: Function) -> None:
        """Calls another function of the same type instead."""
        old = self._direct_callee
        if old is None or old.value_type is not function.value_type or old.space != function.space:
            raise Refusal(f"a call in {self.caller} cannot be redirected to {function}")
        self._body.touch()
        self._ops[self._callee] = function.id

    @property
    def convention(self) -> int:
        return self._ops[1] >> self._shift & _CONVENTION

    @convention.setter
    def convention(self, convention: int) -> None:
        self._body.touch()
        self._ops[1] = self._ops[1] & ~(_CONVENTION << self._shift) | convention << self._shift

    @property
    def attributes(self) -> Attributes:
        return self._body.module.attributes[self._ops[0]]

    @attributes.setter
    def attributes(self, attributes: Attributes) -> None:
        self._body.touch()
        self._ops[0] = self._body.module.attributes.intern(attributes)

    def bridge(self, old: Type, new: Type) -> None:
        """Calls with the function type `new`, whose pointers are in other spaces than `old`'s.

        Arguments and the result pass through addrspacecasts. A cast that such a cast would only
        undo is removed instead, so bridging back gives the original.
        """
        function, direct = self.callee, self._direct_callee
        arguments = range(self._callee + 1, len(self._ops))
        if self._line.record.code != FuncCode.INST_CALL or not direct or old.is_vararg:
            raise Refusal(f"{self.caller} uses {function} in a way that casts cannot bridge")
        if len(arguments) != len(old.parts) - 1:
            raise Refusal(f"{self.caller} calls {function} with another type than it has")
        self._body.touch()
        for at in self._line.operands(Role.OF_CALLEE_TYPE):
            self._ops[at] = new.id
        for at, given, taken in zip(arguments, old.parts[1:], new.parts[1:], strict=True):
            if given is not taken:
                self._ops[at] = self._argument(self._ops[at], given, taken)
        if old.parts[0] is not new.parts[0] and self._line.value is not None:
            self._result(self._line.value, new.parts[0], old.parts[0])

    def _argument(self, id: int, given: Type, taken: Type) -> int:
        body = self._body
        cast = body.definitions.get(id)
        if cast and _is_cast(cast) and body.references(id) == 1:
            source = cast.record.ops[0]
            if body.type_of(source) is taken and body.remove(cast):
                return source
        value = body.fresh_id()
        body.insert_before(self._line, body.add_cast(id, given, taken, value))
        return value

    def _result(self, id: int, returned: Type, expected: Type) -> None:
        """The id that the rest of the body uses goes to whichever instruction comes last."""
        body, call = self._body, self._line
        cast = body.following(call)
        undoes = cast and _is_cast(cast) and (cast.record.ops[0], cast.type_id) == (id, returned.id)
        if cast and undoes and body.references(id) == 1 and body.remove(cast):
            call.value = cast.value
        else:
            call.value = body.fresh_id()
            body.insert_after(call, body.add_cast(call.value, returned, expected, id))
        call.type_id = returned.id
        assert call.value is not None
        body.definitions[call.value] = call


def _is_cast(line: Line) -> bool:
    is_cast = line.is_instruction and line.record.code == FuncCode.INST_CAST
    return is_cast and line.record.ops[-1:] == [Cast.ADDRSPACECAST]
