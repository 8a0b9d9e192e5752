"""The `dvfn` console script."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence

from absl import app, flags, logging

from dvfn.cli import usage
from dvfn.cli.command import Command
from dvfn.cli.commands import discover_commands
from dvfn.errors import InputError, format_list, format_suggestion

EXIT_FAILED, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 1, 2, 130
GC_THRESHOLD = 200_000  # allocations: by default, imports and plots spend seconds in collections
HELP_FLAGS = {"--help", "-h", "--helpfull"}
RESUME_HINT = "The same command resumes from the jobs that were finished."


def main() -> None:
    """Run `dvfn` on the arguments of the process."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not stop the results being saved
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(GC_THRESHOLD)
    launch_app(run_cli)


def launch_app(entry_point: Callable[[Sequence[str]], int]) -> None:
    """Start an absl app whose `entry_point` parses the flags, and returns the exit status."""

    def skip_global_flags(argv: list[str]) -> list[str]:
        flags.FLAGS.mark_as_parsed()
        logging.set_verbosity(logging.WARNING)
        return argv[1:]

    def run_entry_point(argv: Sequence[str]) -> None:
        if exit_status := entry_point(argv):
            sys.stdout.flush()
            os._exit(exit_status)  # a normal exit would wait for running jobs, and for other hosts
        gc.freeze()  # or the interpreter's shutdown spends over a second on collections

    app.run(run_entry_point, flags_parser=skip_global_flags)


def run_cli(argv: Sequence[str]) -> int:
    """Run `dvfn` on the arguments that follow its name, and return the exit status."""
    commands = discover_commands()
    if not argv:
        return _report_failure(EXIT_BAD_INPUT, usage.format_overview(commands.values()))
    name = argv[0]
    if name in commands:
        return run_command(f"dvfn {name}", commands[name], argv[1:])
    if name in {*HELP_FLAGS, "help"}:
        return _print_help(usage.format_overview(commands.values()), argv)
    if name == "--version":
        import importlib.metadata

        print(importlib.metadata.version("dvfn"))
        return 0
    hint = f"{format_suggestion(name, commands)} Choose from {format_list(commands, 20)}."
    return _report_failure(EXIT_BAD_INPUT, f"Error: there is no command '{name}'.{hint}")


def run_command(program: str, command: Command, argv: Sequence[str]) -> int:
    """Run `command`, which was started as `program`, and return the exit status."""
    if HELP_FLAGS & set(argv):
        return _print_help(usage.format_command_help(program, command), argv)
    try:
        _parse_and_run(program, command, argv)
    except InputError as error:
        return _report_failure(EXIT_BAD_INPUT, f"Error: {error}")
    except (OSError, MemoryError) as error:
        reason = str(error).rstrip(".") or "out of memory"
        return _report_failure(EXIT_FAILED, f"Error: {reason}. {RESUME_HINT}")
    except KeyboardInterrupt:
        return _report_failure(EXIT_INTERRUPTED, f"Interrupted. {RESUME_HINT}")
    return 0


def _print_help(text: str, argv: Sequence[str]) -> int:
    print(f"{text}\n\n{usage.format_config_help()}" if "--helpfull" in argv else text)
    return 0


def _report_failure(exit_status: int, message: str) -> int:
    print(message, file=sys.stderr, flush=True)
    return exit_status


def _parse_and_run(program: str, command: Command, argv: Sequence[str]) -> None:
    from dvfn.cli import options, runtime  # --help needs neither, and they are slow to import

    invocation = options.parse_invocation(command, argv)
    values = invocation.flags
    lacks_flag = any(flag.required and not values[flag.name].value for flag in command.flags)
    if lacks_flag or len(invocation.arguments) != len(command.arguments):
        raise InputError(f"Usage: {usage.format_usage(program, command)}. --help lists the flags.")
    runtime.enable_compilation_cache()
    runtime.use_thread_lock_for_progress()
    if getattr(values, "distributed", False):
        runtime.join_cluster()
    command.run(invocation)
