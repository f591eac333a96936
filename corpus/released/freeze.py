"""Freezes what the first release (0.1.0, commit 9fbd84f) does, for tests/test_released.py.

    python corpus/released/freeze.py CHECKOUT

CHECKOUT is that commit after `make setup`. Never run this with a later one: the files here are
what users have stored. It needs Debian's llvm-19.

inputs/             what the cases read
results/CASE/       the files that the case writes, and its exit status
interface.json      signatures, tuple fields, flags, rules and targets
api_example.py, cap_registers.py
                    the examples of docs/api.md and docs/plugins.md
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
COPIED = {
    "images.bc": "llvm-19/image_ann_cuda.bc",
    "bounds.bc": "llvm-14/bounds.bc",
    "attributes.bc": "llvm-22/new_attrs.bc",
    "typed.bc": "llvm-7/typed.bc",
    "mangle.bc": "llvm-19/mangle.bc",
    "classes.bc": "llvm-22/classes.bc",
}
SPIR = 'target triple = "spir64-unknown-unknown"\n'
ASSEMBLED = {
    "sycl.bc": f"{SPIR}declare void @_Z1gPi(ptr addrspace(4))",
    "layout.bc": f'{SPIR}target datalayout = "e-A0-p0:64:64-p4:32:32"\ndeclare void @f(ptr)',
    "ctors.bc": f"""{SPIR}@data = global i32 0
        @llvm.global_ctors = appending global [1 x {{i32, ptr, ptr addrspace(4)}}]
            [{{i32, ptr, ptr addrspace(4)}} {{i32 1, ptr @f, ptr addrspace(4) null}}]
        define void @f() {{ ret void }}""",
    "plugin.bc": """target triple = "nvptx64-nvidia-cuda"
        @table = addrspace(1) global [2 x i32] [i32 1, i32 2]
        @hidden = internal global i8 0
        @other = alias i32 (), ptr @caller
        declare fastcc i32 @old(i64 "mine"="yes", {i8} alignstack(16))
        define i32 @caller() { %r = call fastcc i32 @old(i64 1, {i8} undef)
            ret i32 %r }
        !given = !{!0}
        !0 = !{i32 7, [2 x i32] [i32 3, i32 undef], !"word", null}""",
}
_OUT = "-o out.bc --report report.json"
# Each is a command line, run beside copies of the inputs and the plugins.
CASES = {
    "images": f"upgrade images.bc {_OUT}",
    "images-attribute": f"upgrade images.bc {_OUT} --image-form attribute",
    "bounds-up": f"upgrade bounds.bc {_OUT} --target llvm-22 --verify --strict",
    "bounds-down": f"upgrade attributes.bc {_OUT} --target libnvvm",
    "typed": f"upgrade typed.bc {_OUT}",
    "classes": f"upgrade classes.bc {_OUT} --address-map amdgpu",
    "adaptivecpp": f"upgrade mangle.bc {_OUT} --target adaptivecpp",
    "marker-map": f"upgrade mangle.bc {_OUT} --address-map 3:4,4:3",
    "marker-names": f"upgrade mangle.bc {_OUT} --ignore mangled-names",
    "marker-name": f"upgrade sycl.bc {_OUT}",
    "marker-layout": f"upgrade layout.bc {_OUT}",
    "marker-data": f"upgrade ctors.bc {_OUT} --target adaptivecpp",
    "archive": "upgrade lib.a --output out.a --report report.json -j 1 -v",
    "selected": "upgrade images.bc bounds.bc --out-dir out --report report.json --jobs 2 --quiet "
    "--select nvvm-images --write-if-changed",
    "in-place": "upgrade typed.bc --in-place --from-map private-zero -q",
    "depfile": "upgrade bounds.bc -o out.bc --depfile out.d --verbose",
    "cap-registers": f"upgrade images.bc {_OUT} --target llvm-22 --plugin cap_registers.py",
    "every-name": f"upgrade plugin.bc {_OUT} --target llvm-19 --plugin every_name.py",
    "plugin-refusal": f"upgrade plugin.bc {_OUT} --plugin every_name.py",
    "audit-changed": "audit bounds.bc attributes.bc --report report.json --format text",
    "audit-unchanged": "audit attributes.bc --report report.json --format json",
    "audit-damaged": "audit bounds.bc damaged.bc --report report.json",
    "strict": f"upgrade images.bc {_OUT} --image-form attribute --strict",
    "unknown-target": "audit bounds.bc --target llvm-1",
    "inspect": "inspect lib.a --records --from-map amdgpu",
    "rules": "rules cap-registers --plugin cap_registers.py",
    "link": "link --report report.json -- llvm-link-19 bounds.bc -o out.bc",
    "link-failure": "link -- false",
}


def run_case(bcmigrate, name, scratch):
    """The exit status, and the bytes of each file that the case makes or changes."""

    def files():
        found = (path for path in scratch.rglob("*") if path.is_file())
        return {str(path.relative_to(scratch)): path.read_bytes() for path in found}

    for path in (*HERE.glob("inputs/*"), HERE / "cap_registers.py", HERE / "every_name.py"):
        shutil.copy(path, scratch)
    before = files()
    done = subprocess.run([bcmigrate, *CASES[name].split()], cwd=scratch, capture_output=True)
    return done.returncode, {
        path: data for path, data in files().items() if data != before.get(path)
    }


def make_inputs(checkout):
    inputs = HERE / "inputs"
    inputs.mkdir()
    for name, source in COPIED.items():
        shutil.copy(checkout / "corpus/bitcode" / source, inputs / name)
    for name, text in ASSEMBLED.items():
        subprocess.run(["llvm-as-19", "-o", inputs / name], input=text.encode(), check=True)
    (inputs / "damaged.bc").write_bytes((inputs / "bounds.bc").read_bytes()[:400])
    subprocess.run(["llvm-ar-19", "qcsD", "lib.a", "images.bc", "sycl.bc"], cwd=inputs, check=True)


def main(checkout):
    for folder in ("inputs", "results"):
        shutil.rmtree(HERE / folder, ignore_errors=True)
    make_inputs(checkout)
    for page, name in (("api.md", "api_example.py"), ("plugins.md", "cap_registers.py")):
        text = (checkout / "docs" / page).read_text()
        (HERE / name).write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1])
    described = subprocess.check_output([checkout / ".venv/bin/python", HERE / "interface.py"])
    (HERE / "interface.json").write_text(json.dumps(json.loads(described), indent=1) + "\n")
    for name in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            status, files = run_case(checkout / ".venv/bin/bcmigrate", name, Path(scratch))
        for path, data in {**files, "status": f"{status}\n".encode()}.items():
            (HERE / "results" / name / path).parent.mkdir(parents=True, exist_ok=True)
            (HERE / "results" / name / path).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
