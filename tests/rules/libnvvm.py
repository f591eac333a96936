"""Compiles bitcode on standard input with libNVVM, which may crash: libnvvm.py LIBRARY ARCH"""

import ctypes
import sys

if __name__ == "__main__":
    nvvm, data = ctypes.CDLL(sys.argv[1]), sys.stdin.buffer.read()
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvvm.nvvmCreateProgram(ctypes.byref(program))
    nvvm.nvvmAddModuleToProgram(program, data, ctypes.c_size_t(len(data)), b"module")
    options = (ctypes.c_char_p * 1)(f"-arch={sys.argv[2]}".encode())
    failed = nvvm.nvvmCompileProgram(program, 1, options)
    what = "ProgramLog" if failed else "CompiledResult"
    getattr(nvvm, f"nvvmGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvvm, f"nvvmGet{what}")(program, text)
    print(text.value.decode(), file=sys.stderr if failed else sys.stdout)
    sys.exit(failed)
