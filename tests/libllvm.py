"""llvm-as, llvm-dis and opt for a release that ships only its library, which may crash.

    libllvm.py LIBRARY [-S] [-disable-verify] [-disable-output] [-passes=PIPELINE] [-O2] < INPUT

`clang -x ir` cannot stand in for them: it overwrites the module's triple and data layout.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p

_RETURN_STATUS = 2


def main(library, *options):
    llvm = ctypes.CDLL(library)

    def call(name, *arguments, result=c_void_p):
        function = getattr(llvm, f"LLVM{name}")
        function.restype = result
        value = function(*arguments)
        return c_void_p(value) if result is c_void_p else value

    data, module, error = sys.stdin.buffer.read(), c_void_p(), c_char_p()
    buffer = call("CreateMemoryBufferWithMemoryRangeCopy", data, c_size_t(len(data)), b"<stdin>")
    context = call("ContextCreate")
    if llvm.LLVMParseIRInContext(context, buffer, byref(module), byref(error)):
        sys.exit(error.value.decode(errors="replace"))
    verifies = "-disable-verify" not in options
    if verifies and llvm.LLVMVerifyModule(module, _RETURN_STATUS, byref(error)):
        sys.exit(error.value.decode(errors="replace"))

    for option in options:
        if option.startswith(("-passes=", "-O")):
            passes = f"default<{option[1:]}>" if option[1] == "O" else option.partition("=")[2]
            settings = call("CreatePassBuilderOptions")
            if failure := call("RunPasses", module, passes.encode(), None, settings):
                sys.exit(call("GetErrorMessage", failure, result=c_char_p).decode())
        elif option not in ("-S", "-disable-verify", "-disable-output"):
            sys.exit(f"unknown option {option}")

    if "-S" in options:
        sys.stdout.buffer.write(call("PrintModuleToString", module, result=c_char_p))
    elif "-disable-output" not in options:
        llvm.LLVMWriteBitcodeToFD(module, sys.stdout.fileno(), 0, 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
