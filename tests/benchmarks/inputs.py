"""Builds the benchmarks' inputs in a scratch directory."""

import os
import re
import subprocess
from pathlib import Path

from tests.llvm import compile_spir
from tests.tools import CORPUS

KERNEL = """
define ptx_kernel void @benchmark_kernel(i32 addrspace(1)* %p) "nvvm.maxntid"="1021,3" {
  store i32 1, i32 addrspace(1)* %p
  ret void
}
"""
ALIGNED = """
declare void @benchmark_callee({ i64, i64 } alignstack(32))
define void @benchmark_caller() {
  call void @benchmark_callee({ i64, i64 } alignstack(32) zeroinitializer)
  ret void
}
"""
TEMPLATES = """
#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>

using Cell = std::variant<float *, std::string, const char **>;
using Table = std::unordered_map<std::string, std::deque<Cell>>;

std::size_t tally(Table &table, std::function<bool(const Cell *, const Cell *)> before) {
  auto &row = table["row"];
  auto spare = std::make_shared<Cell>(row.front());
  row.push_back(*spare);
  std::stable_sort(row.begin(), row.end(), [=](auto &a, auto &b) { return before(&a, &b); });
  return std::visit([](auto &cell) { return sizeof cell; }, row.back());
}
"""
PATTERNS = """
#include <regex>

bool narrow(const std::string &text, const char *pattern) {
  return std::regex_search(text, std::regex(pattern));
}
bool wide(const std::wstring &text, const wchar_t *pattern) {
  return std::regex_match(text, std::wregex(pattern));
}
"""
SMALL = CORPUS / "bitcode" / "llvm-19" / "pointers.bc"


def real(group):
    return Path(os.environ["BCMIGRATE_REAL_INPUTS"], group)


def libigc():
    return max(real("libigc1").iterdir(), key=lambda path: path.stat().st_size)


def _assemble(source, path):
    subprocess.run(["llvm-as-14", "-o", path], input=source.encode(), check=True)
    return path


def assemble_for(triple, text, scratch):
    """As a compiler would write it, without the order of each value's uses."""
    path, source = scratch / f"{triple}.bc", f'target triple = "{triple}"\n{text}'
    command = ["llvm-as-22", "--preserve-bc-uselistorder=0", "-o", path]
    subprocess.run(command, input=source.encode(), check=True)
    return path


def _disassemble(path):
    return subprocess.run(
        ["llvm-dis-14", path, "-o", "-"], check=True, stdout=subprocess.PIPE
    ).stdout.decode()


def libclc_with_kernel(scratch):
    """Joined as text, since llvm-link would drop every function that the kernel does not call."""
    library = _disassemble(real("libclc-14") / "lib-clc-nvptx64--nvidiacl.bc")
    return _assemble(library + KERNEL, scratch / "libclc.bc")


def libclc_with_alignstack(scratch):
    """LLVM 18 reads it only as an entry, so its calls are searched and every body is encoded."""
    library = _disassemble(real("libclc-14") / "lib-clc-nvptx64--nvidiacl.bc")
    return _assemble(library + ALIGNED, scratch / "aligned.bc")


def long_names(scratch):
    """Templates of the C++ library. SPIR has no headers, so it borrows Debian's for x86-64."""
    folders = ("c++/12", "x86_64-linux-gnu/c++/12", "x86_64-linux-gnu")
    host = ["-w", "-D_GNU_SOURCE", "-D__x86_64__", *(f"-isystem/usr/include/{f}" for f in folders)]
    source, path = scratch / "templates.cpp", scratch / "templates.bc"
    source.write_text(TEMPLATES)
    path.write_bytes(compile_spir(source, 19, *host))
    return path


def described_templates(scratch):
    """Thousands of small functions, each with debug info of its own."""
    path = scratch / "patterns.bc"
    command = ["clang++-22", "-x", "c++", "-", "-g", "-c", "-emit-llvm", "-o", path]
    subprocess.run(command, input=PATTERNS.encode(), check=True)
    return path


def large_module(scratch, times):
    """libigc1's largest module, linked with copies of itself whose symbols have a suffix."""
    text = _disassemble(libigc())
    parts = [libigc()]
    for number in range(1, times):
        source = re.sub(r"([@$](?!llvm\.)[A-Za-z_][\w.]*)", rf"\1.{number}", text)
        parts.append(_assemble(source, scratch / f"part-{number}.bc"))
    path = scratch / f"module-{times}.bc"
    subprocess.run(["llvm-link-14", *parts, "-o", path], check=True)
    return path


def annotated(scratch, count):
    """A kernel marker, two launch bounds and an image for each function."""
    lines = ['target triple = "nvptx64-nvidia-cuda"']
    for number in range(count // 4):
        lines.append(f"define void @k{number}(i64 %image) {{\n  ret void\n}}")
        pairs = (("kernel", 1), ("maxntidx", 1 + number % 1024), ("maxnreg", 32), ("rdoimage", 0))
        for node, (key, value) in enumerate(pairs, 4 * number):
            lines.append(f'!{node} = !{{void (i64)* @k{number}, !"{key}", i32 {value}}}')
    lines.append(f"!nvvm.annotations = !{{{', '.join(f'!{node}' for node in range(count))}}}")
    return _assemble("\n".join(lines), scratch / f"annotations-{count}.bc")


def directory(scratch, count):
    """The OpenCL CTS modules, over and over."""
    modules = [path.read_bytes() for path in sorted(real("opencl-cts-spir").iterdir())]
    root = scratch / f"files-{count}"
    for number in range(count):
        folder = root / f"{number // 1000}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.bc").write_bytes(modules[number % len(modules)])
    return root


def archive(scratch, count):
    path = scratch / f"archive-{count}.a"
    members = sorted(directory(scratch, count).rglob("*.bc"))
    subprocess.run(["llvm-ar-22", "qcs", path, *members], check=True, stderr=subprocess.DEVNULL)
    return path
