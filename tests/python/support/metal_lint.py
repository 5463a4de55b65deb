"""Finds what Metal's compiler would refuse in a shader, as far as Linux can tell.

Clang's C++ for OpenCL has address spaces, and bans much of what Metal bans. Where it is more
lenient, it shows that in its syntax tree.
"""

import re
import subprocess
import sys

from simulator import SHIMS

CLANG = [
    *(sys.executable, "-m", "ziglang", "clang", "-x", "clcpp", "-cl-std=clc++1.0", "-cl-no-stdinc"),
    *("-target", "spir64", "-D__METAL_VERSION__=320", f"-I{SHIMS}", "-fsyntax-only"),
    *("-Wno-unknown-attributes", "-Werror=pre-c++17-compat"),
    *("-fno-color-diagnostics", "-Xclang", "-ast-dump", "-"),
]
RESERVED = (
    "vertex|fragment|threadgroup|half|quad|complex|vec|matrix|array|bfloat|int8|int16|float16"
)
IN_TREE = {
    "a double": r"'(?:\w+ )*(?:double|long long)\b",
    "a lambda": r"-LambdaExpr ",
    "a goto": r"-GotoStmt ",
    "a base class": r"-(?:public|protected|private) '",
    "a pointer or reference without an address space": (
        r"-(?:ParmVar|Var|Field)Decl [^>]*> \S+ (?:used |referenced )?(?!used)\w+ '[^']*__generic"
    ),
    "a cast to a pointer without an address space": (
        r"-CXX(?:Reinterpret|Static)CastExpr [^']*'[^']*__generic[^']*\*"
    ),
    "a member call on what is not a local variable": (
        r"bound member function type>' \.(?!operator=).*\n"
        r".*AddressSpaceConversion.*\n[^']*'[^']*__(?:global|local)"
    ),
}
IN_TEXT = {
    "a reserved word": rf"\b(?:{RESERVED})\b",
    "the standard library": r"\bstd::|#include <(?!metal_stdlib|cuda_fp16|immintrin)",
    "a compiler's own function": r"__builtin_",
    "a static local variable": r"\) (?:const )?\{[^{}]*\bstatic (?!_)",
}


def findings(source):
    done = subprocess.run(CLANG, input=source, capture_output=True, text=True)
    found = re.findall(r"error: (.*)", done.stderr)
    assert bool(found) == bool(done.returncode), done.stderr
    # The tree starts with clang's own types, and the stand-in for the standard library.
    tree = done.stdout[done.stdout.index(" plica\n") :]
    code = re.sub(r"//.*|/\*.*?\*/", "", source)
    for rules, text in ((IN_TREE, tree), (IN_TEXT, code)):
        found += [
            f"{name}: {hit[0]}" for name, rule in rules.items() if (hit := re.search(rule, text))
        ]
    return found + ["a character outside ASCII"] * (not source.isascii())
