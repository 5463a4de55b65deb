"""The command line: `python -m plica check` and `python -m plica run script.py`."""

import argparse
import os
import runpy
import sys

from plica import _check
from plica._startup._plica_imports import enable_with_each_framework


def _reach_workers(samplers: bool) -> None:
    """Python runs the first sitecustomize on its path, however a worker is started."""
    startup = os.path.join(os.path.dirname(__file__), "_startup")
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [startup, os.environ.get("PYTHONPATH")])
    )
    os.environ["PLICA_RUN_PREFIX"] = sys.prefix
    os.environ["PLICA_RUN_SAMPLERS"] = str(int(samplers))


def _run(script: str, arguments: list[str], samplers: bool) -> None:
    enable_with_each_framework(samplers)
    _reach_workers(samplers)
    sys.argv = [script, *arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(script))  # as `python script.py` has it
    runpy.run_path(script, run_name="__main__")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m plica")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser("check", help="show this build, and check each device")
    check.add_argument("--device", choices=_check.DEVICES, help="only this one, which must work")
    run = commands.add_parser("run", help="run a PyTorch or JAX script with the drop-in on")
    run.add_argument("--no-samplers", action="store_true", help="keep the framework's draws")
    run.add_argument("script")
    run.add_argument("arguments", nargs="*", help="passed to the script")
    # Whatever follows the script is the script's, even `--` or `--help`.
    own = 3 + (sys.argv[2:3] == ["--no-samplers"]) if sys.argv[1:2] == ["run"] else len(sys.argv)
    options = parser.parse_args(sys.argv[1:own])
    if options.command == "check":
        return _check.main(options.device)
    if not os.path.exists(options.script):
        parser.error(f"there is no file {options.script!r}")
    _run(options.script, sys.argv[own:], not options.no_samplers)
    return 0


if __name__ == "__main__":
    sys.exit(main())
