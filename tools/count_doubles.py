"""Fail if a float32 kernel's usual path holds double arithmetic. It reads the disassembly.

A kernel's own code ends where the routines that it calls begin. The rare tiers are among those, and
so are the samplers' variates and the routines in pairs of floats, which count too.
"""

import argparse
import collections
import re
import subprocess
import sys
from pathlib import Path

# The objects, and their kernels that serve a card whose doubles are slow.
KERNELS = {
    "src/gamma/cuda": "InPairs",
    "src/formula/cuda/launch": "finish_kernelIf",
    "src/sampler/cuda": "draw_kernel(?!.*Lb.EEEd)",
    "generated/*": "element_kernelIf.*(NbByMu|AnyIterating)|row_kernelIf.*Dirichlet(Kl|Expect)",
}

# A line of the symbol table: the routine's start and size, and its kernel.
ROUTINE = r"0x(\w+) +0x(\w+) +\S+ +\S+ +\S+ +\$(\w+)\$(\w+)"
IN_FLOAT = r"(variate|derivative|further_bits)If|PairLane|called_"


def counts(listing: str, routines: list[range]) -> tuple[int, int]:
    """Of all the instructions on the usual path, and of those that work in double."""
    lines = [
        (int(at, 16), text) for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?);", listing)
    ]
    calls = [int(each, 16) for each in re.findall(r"CALL\.REL\S* +0x([0-9a-f]+)", listing)]
    spans = [range(min(calls, default=sys.maxsize)), *routines]
    own = [text for at, text in lines if any(at in each for each in spans)]
    return len(own), sum(bool(re.search(r"\bD(ADD|MUL|FMA|SETP)|RCP64H", text)) for text in own)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the CUDA back end")
    parser.add_argument("--cuobjdump", default="cuobjdump")
    options, failed = parser.parse_args(), False
    for unit, pattern in KERNELS.items():
        paths = list((options.build / "CMakeFiles/plica_cuda.dir").glob(f"{unit}.cu.o"))
        code, symbols = (
            "".join(subprocess.check_output([options.cuobjdump, part, x], text=True) for x in paths)
            for part in ("-sass", "-elf")
        )
        routines = collections.defaultdict(list)
        for start, size, kernel, name in re.findall(ROUTINE, symbols):
            if re.search(IN_FLOAT, name):
                routines[kernel].append(range(int(start, 16), int(start, 16) + int(size, 16)))
        kernels = {each.partition("\n")[0]: each for each in code.split("Function : ")}
        chosen = [counts(kernels[x], routines[x]) for x in kernels if re.search(pattern, x)]
        total, doubles = map(sum, zip(*chosen, strict=True))
        print(f"{unit}: {len(chosen)} kernels, {total} instructions, {doubles} in double")
        failed |= doubles > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
