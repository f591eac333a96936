"""Makes rules/libnvvm/intrinsics.txt, by having each libNVVM compile a call to every intrinsic.

It needs the libNVVMs of `.ci/get-cuda` in $BCMIGRATE_CUDA, and the LLVMs that the tests use.

A compiler has an intrinsic if every release verifies it and gives PTX that calls nothing, with the
instruction that LLVM's own backend picks. Where one lacks it, that instruction is listed.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from formats.intrinsics import RELEASES, Intrinsic, Pattern, intrinsics, lookup, upgrades
from rules.libnvvm import table
from tools import probes
from tools.libnvvm import Libnvvm
from tools.probes import Form

# The letter of each compiler in the table, its releases, and the GPU that it is asked about.
_COMPILERS = {
    "L": (("12.0", "12.9", "13.0", "13"), "compute_90"),
    "M": (("13.0", "13"), "compute_100a"),
}
_GPUS = ("sm_100a", "sm_90a", "sm_120a")
_PTX = {23: 88, 22: 88, 21: 88, 20: 87, 19: 85, 18: 83, 17: 81, 16: 78}
_TYPED_UNTIL = 14
# Others may compile too, but to nothing that has their meaning: `returnaddress` is 0.
_GENERAL = (
    r"abs|[su](min|max)|bitreverse|bswap|ctlz|ctpop|cttz|fsh[lr]|[su](add|sub|mul)\.with\.overflow"
    r"|[su](add|sub|shl)\.sat|fpto[su]i\.sat|convert\.(from|to)\.fp16|is\.fpclass"
    r"|fabs|copysign|floor|ceil|trunc|rint|nearbyint|round|roundeven|sqrt|fma|fmuladd"
    r"|minnum|maxnum|minimum|maximum|arithmetic\.fence|mem(cpy|move|set)|mem(cpy|set)\.inline"
    r"|assume|expect|expect\.with\.probability|donothing|sideeffect|is\.constant|objectsize"
    r"|lifetime\.(start|end)|invariant\.start|(launder|strip)\.invariant\.group"
    r"|trap|debugtrap|ubsantrap|stacksave|stackrestore|va_(end|copy)"
)


class Answer(NamedTuple):
    instructions: str
    constants: dict[int, int]
    is_pure: bool


def _tool(name: str, release: int) -> str:
    folder = f"{os.environ.get('BCMIGRATE_LLVM')}/llvm-{release}/bin"
    names = (f"{name}-{release}", f"{folder}/{name}", f"{folder}/{name}-{release}")
    return next(filter(None, map(shutil.which, names)), None) or sys.exit(f"{names[0]} is missing")


def _run(text: str, *command: str) -> str | None:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout


def _llc(text: str, release: int, gpu: str) -> str:
    ptx = f"+ptx{_PTX.get(release, 63)}"
    if release < RELEASES[-1]:
        return _run(text, _tool("llc", release), f"-mcpu={gpu}", f"-mattr={ptx}") or ""
    return _clang(text, "-target-cpu", gpu, "-target-feature", ptx, "-O2", "-S")


def _assembles(ptx: str, gpu: str) -> bool:
    ptxas = next(Path(os.environ["BCMIGRATE_CUDA"], "13").rglob("ptxas"))
    return _run(ptx, str(ptxas), f"-arch={gpu}", "-O0", "-c", "-", "-o", os.devnull) is not None


def _clang(text: str, *options: str) -> str:
    start = (_tool("clang", RELEASES[-1]), "-cc1", "-triple", "nvptx64-nvidia-cuda")
    return _run(text, *start, "-disable-llvm-passes", *options, "-x", "ir", "-", "-o", "-") or ""


@cache
def _libnvvm(release: str) -> Libnvvm:
    return Libnvvm(next(Path(os.environ["BCMIGRATE_CUDA"], release).rglob("libnvvm.so*")), 10)


def _compile(text: str, release: str, gpu: str, *options: str) -> str:
    return _libnvvm(release).compile(text.encode(), f"-arch={gpu}", *options).ptx


def _declarations(found: list[Form], release: int) -> list[tuple[str, str]]:
    """The parameters and the function's attributes, as the release gives them to each."""
    typed, answers = release <= _TYPED_UNTIL, []
    lines = [re.findall("declare .*", probes.module(form, typed, {}))[0] for form in found]
    text = "\n".join(lines)
    if release < RELEASES[-1]:
        text = _run(text, _tool("opt", release), "-S", "-disable-verify") or ""
    else:
        text = _clang(text, "-emit-llvm")
    groups = dict(re.findall(r"^attributes (#\d+) = (.*)", text, re.MULTILINE))
    declared = re.findall(r"^declare .*?@([\w.]+)\((.*)\)(?: (#\d+))?$", text, re.MULTILINE)
    by_name = {name: (parameters, groups.get(group, "")) for name, parameters, group in declared}
    for line in lines:
        answers.append(by_name.get(re.findall(r"@([\w.]+)", line)[0], ("", "")))
    return answers


def _results(form: Form) -> int:
    return 0 if form.types[0] == "void" else form.types[0].count(",") + 1


def _ask_llvm(form: Form, release: int, parameters: str, attributes: str) -> Answer:
    """Its instructions are empty where LLVM gives none that can stand in for it."""
    listed = re.sub(r"\([^()]*\)", "", parameters).split(",")
    immediates = [at for at, parameter in enumerate(listed) if "immarg" in parameter]
    is_pure = bool(re.search(r"memory\(none\)|readnone", attributes))
    is_pure = is_pure and "convergent" not in attributes
    if form.base.startswith("llvm.nvvm.") and probes.in_registers(form) and release in _PTX:
        # These are unlike any that an instruction has by itself.
        constants = {at: 40 + 8 * at for at in immediates}
        text = probes.module(form, False, constants)
        gpus = _GPUS if release >= 20 else ("sm_90",)
        for gpu in gpus if all(form.types[at + 1] != "i1" for at in immediates) else ():
            ptx = _llc(text, release, gpu)
            if f".target {gpu}" in ptx and _assembles(ptx, gpu):
                text = probes.instructions(ptx, _results(form), constants)
                return Answer(text, constants, is_pure and ".sync" not in text)
    given = next((text for one, text in _own().items() if one.name == form.base), "")
    return Answer(given, dict.fromkeys(immediates, 0), is_pure or bool(given))


def _is_template(form: Form, answer: Answer) -> bool:
    """One instruction, with all the operands and no register of its own."""
    text, count = answer.instructions, _results(form) + len(form.types) - 1
    has_all = set(re.findall(r"\$(\d+)", text)) == set(map(str, range(count)))
    has_own = re.search(r"%(p|rs|r|rd|rq|f|fd|h|hh)\d|^call|^\{", text)
    # LLVM takes any pointer of these for a generic one.
    is_misread = ".gen." in form.base and re.search("p[1-9]", form.signature)
    return text.count(";") == 1 and has_all and not has_own and not is_misread


def _essence(instructions: str) -> list[tuple[list[str], list[str]]]:
    """Each instruction's words and operands, without what releases spell in their own ways."""
    found = []
    for instruction in instructions.split(";")[:-1]:
        opcode, _, operands = instruction.strip(" {}").partition(" ")
        opcode = re.sub(r"^bar\.(?!warp)", "barrier.aligned.", opcode)
        if re.match(r"mov|ld\.|ldu\.|st\.", opcode):
            opcode = re.sub(r"\.[busf](\d+)$", r".b\1", opcode)
        if opcode.startswith("atom"):
            opcode = re.sub(r"\.relaxed|\.gpu", "", opcode).replace("add.s", "add.u")
        found.append((sorted(opcode.split(".")), re.findall(r"[$%]?[\w.]+", operands)))
    return found


def _has(form: Form, answer: Answer, letter: str) -> bool:
    releases, gpu = _COMPILERS[letter]
    text = probes.module(form, letter == "L", answer.constants)
    # The verifier has its own objections: to predicates in inline assembly, and to any legacy half.
    is_marked = not re.search(r"i1\b", form.signature)
    checked = probes.module(form, letter == "L", answer.constants, is_marked)
    checked = "" if letter == "L" and "f16" in form.signature else checked
    for release in releases:
        ptx = _compile(text, release, gpu)
        if not ptx or ".extern" in ptx or " f(" not in ptx:
            return False
        if checked and not _compile(checked, release, gpu, "--verify-only"):
            return False
        # Some general ones are only taken away by the optimiser, which `clang -O0` turns off.
        plain = text.replace("%p) {", "%p) optnone noinline {")
        if not form.base.startswith("llvm.nvvm.") and not _compile(plain, release, gpu, "-opt=0"):
            return False
        # A compiler may know the value of a move, such as the size of a warp.
        if _is_template(form, answer) and not answer.instructions.startswith("mov"):
            own = probes.instructions(ptx, _results(form), answer.constants)
            if _essence(own) != _essence(answer.instructions):
                print(f"{release} {gpu}: {own} for {answer.instructions}", file=sys.stderr)
                return False
    return True


def _wanted(intrinsic: Intrinsic) -> bool:
    return bool(
        re.fullmatch(rf"llvm\.(nvvm\.(?!ld[gu]\.global|ptr\.).*|{_GENERAL})", intrinsic.name)
    )


def _upgraded() -> Iterator[Intrinsic]:
    for line in Path(upgrades.PATH).read_text().splitlines():
        stem, _, *types = line.split()
        yield Intrinsic(f"llvm.{stem}", tuple(map(Pattern.parse, types)))


@cache
def _own() -> dict[Intrinsic, str]:
    """NVIDIA's, which no LLVM has, each with its instruction if that is given."""
    found = {}
    for line in Path(__file__).with_name("nvidia_intrinsics.txt").read_text().splitlines():
        declaration, _, instruction = line.partition(" = ")
        stem, *types = declaration.split()
        if stem != "#":
            found[Intrinsic(f"llvm.{stem}", tuple(map(Pattern.parse, types)))] = instruction
    return found


def _forms() -> dict[tuple[str, str], tuple[Form, int | None]]:
    """Each has the pointees of the first release with it, and is asked of the last."""
    found: dict[tuple[str, str], tuple[Form, int | None]] = {}
    # LLVM 22 comes last, since its llc starts faster than clang.
    sources: list[tuple[int | None, Iterable[Intrinsic]]]
    sources = [(r, intrinsics(r)) for r in (*RELEASES[:-2], RELEASES[-1], RELEASES[-2])]
    for release, listed in (*sources, (None, _upgraded()), (None, _own())):
        for form in (form for one in filter(_wanted, listed) for form in probes.forms(one)):
            first, last = found.get((form.base, form.signature), (form, None))
            found[form.base, form.signature] = first, release or last
    return found


def lines() -> Iterator[str]:
    found = _forms()
    for release in {release for _, release in found.values()}:
        forms = [form for form, last in found.values() if last == release]
        declared = _declarations(forms, release) if release else [("", "")] * len(forms)
        for form, declaration in zip(forms, declared, strict=True):
            answers = [_ask_llvm(form, release or 0, *declaration)]
            if not answers[0].instructions and (answers[0].constants or not release):
                # Flags may have to be constants without `immarg`, or be other than 0.
                flags = [at for at, type in enumerate(form.types[1:]) if type in ("i1", "i32")]
                answers.append(Answer("", dict.fromkeys(answers[0].constants or flags, 1), False))
            letters = "".join(
                letter
                for letter in _COMPILERS
                if _can_be_had(form, release, letter)
                and any(_has(form, a, letter) for a in answers)
            )
            words = [form.base.removeprefix("llvm."), form.signature, letters or "-"]
            answer = answers[0]
            if len(letters) < len(_COMPILERS) and _is_template(form, answer):
                text = answer.instructions
                for at in answer.constants:
                    text = re.sub(rf"\$({at + _results(form)})\b", r"#\1", text)
                words += ["pure" if answer.is_pure else "effect", text]
            if letters or words[3:]:
                yield " ".join(words)


def _can_be_had(form: Form, release: int | None, letter: str) -> bool:
    """The legacy compiler needs pointees, which only LLVM 7's intrinsics and NVIDIA's own get."""
    if letter != "L":
        return True
    if form.base == "llvm.round":
        return False  # It compiles, but takes halfway cases to the even number.
    is_known = not release or "p" not in form.signature or lookup(form.base, RELEASES[0])
    return bool(is_known) and "bf16" not in form.signature


if __name__ == "__main__":
    os.environ["LLVM_DISABLE_SYMBOLIZATION"] = "1"  # Hundreds of calls crash llc.
    Path(table.PATH).write_text("".join(f"{line}\n" for line in sorted(lines())))
