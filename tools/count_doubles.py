"""Fail if a float32 kernel's usual path holds double arithmetic. It reads the disassembly.

A kernel's own code ends where the routines that it calls begin. The rare tiers are among those.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

# The objects, and their kernels that serve a card whose doubles are slow.
KERNELS = {
    "src/gamma/cuda": "InPairs",
    "src/formula/cuda/launch": "finish_kernelIf",
    "generated/*": "element_kernelIf.*NbByMu|row_kernelIf.*Dirichlet(Kl|Expectation)",
}


def counts(listing: str) -> tuple[int, int]:
    """Of all the instructions on the usual path, and of those that work in double."""
    lines = [
        (int(at, 16), text) for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?);", listing)
    ]
    calls = [int(each, 16) for each in re.findall(r"CALL\.REL\S* +0x([0-9a-f]+)", listing)]
    own = [text for at, text in lines if not calls or at < min(calls)]
    return len(own), sum(bool(re.search(r"\bD(ADD|MUL|FMA|SETP)|RCP64H", text)) for text in own)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with the CUDA back end")
    parser.add_argument("--cuobjdump", default="cuobjdump")
    options, failed = parser.parse_args(), False
    for unit, pattern in KERNELS.items():
        paths = (options.build / "CMakeFiles/plica_cuda.dir").glob(f"{unit}.cu.o")
        commands = ([options.cuobjdump, "-sass", path] for path in paths)
        text = "".join(subprocess.check_output(each, text=True) for each in commands)
        kernels = text.split("Function : ")
        chosen = [each for each in kernels if re.search(pattern, each.partition("\n")[0])]
        total, doubles = map(sum, zip(*map(counts, chosen), strict=True))
        print(f"{unit}: {len(chosen)} kernels, {total} instructions, {doubles} in double")
        failed |= doubles > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
