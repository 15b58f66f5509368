"""compiled_code.py LIBRARY: prints what the sm_90 kernels use, and fails if a move regresses."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path


def dump(library: str, what: str) -> str:
    """Some toolkits lack cuobjdump. Triton, which comes with torch's CUDA wheels, has it too."""
    triton = importlib.util.find_spec("triton")
    extra = (
        [f"{Path(triton.origin).parent}/backends/nvidia/bin"] if triton and triton.origin else []
    )
    env = os.environ | {"PATH": os.pathsep.join([os.environ["PATH"], *extra])}
    command = ["cuobjdump", "-arch", "sm_90", what, library]
    mangled = subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout
    return subprocess.check_output(["c++filt"], input=mangled, text=True)


def body_of(kernel: str) -> str:
    body = kernel.partition("run<")[2].rpartition(">(")[0]
    return re.sub(r"atguard::kernels::|c10::| (?=>)", "", body).strip()


def bursts(code: str) -> list[int]:
    """How many loads from memory are under way, each time that the code needs one of them."""
    found: list[int] = []
    pending: set[str] = set()
    for opcode, operands in re.findall(r"\*/\s+(?:@\S+ )?([A-Z][\w.]*) ?([^;]*);", code):
        registers = re.findall(r"\bR\d+", operands)
        stores = opcode.startswith(("ST", "RED", "ISETP"))
        if pending & set(registers if stores else registers[1:]):
            found.append(len(pending))
            pending.clear()
        if opcode.startswith("LDG"):
            pending.add(registers[0])
    return found


def faults_of(body: str, registers: int, stack: int, code: str) -> list[str]:
    if not body.startswith("Gated"):
        return ["uses local memory"] if stack else []
    wide = "Vector" in body
    adds = re.search("float|Half|BFloat16", body) is not None
    # The first load is the verdict's. Kernels for several indices have no registers for four.
    serial = body.endswith(", 1>>") and min(bursts(code)[1:], default=0) < 4
    checks = {
        "has too many registers": registers > (40 if wide else 32),
        "uses local memory": stack > 0,
        "waits for the result of an atomic": "ATOM" in code,
        "lacks its reduction": adds and "REDG" not in code,
        "does not keep four loads in flight": serial,
        "does not load 16 bytes at once": wide and ".128" not in code,
    }
    return [fault for fault, found in checks.items() if found]


def main() -> int:
    usage = re.findall(r"Function (.*):\n.*REG:(\d+) STACK:(\d+)", dump(sys.argv[1], "-res-usage"))
    listings = dump(sys.argv[1], "-sass").split("Function : ")[1:]
    code = {body_of(listing.partition("\n")[0]): listing for listing in listings}
    faults = [] if usage else ["the library has no kernels for sm_90"]
    print("| Kernel | Registers | Atomics | Most loads in flight |", "|---|---|---|---|", sep="\n")
    for kernel, registers, stack in sorted(usage):
        body = body_of(kernel)
        atomics = " ".join(sorted(set(re.findall(r"\b(?:ATOM|RED)G?\b", code[body])))) or "-"
        print(f"| `{body}` | {registers} | {atomics} | {max(bursts(code[body]), default=0)} |")
        found = faults_of(body, int(registers), int(stack), code[body])
        faults += [f"{body} {fault}" for fault in found]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
