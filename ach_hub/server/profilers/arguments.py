"""Reads as much of a profiler's command line as its wrapper needs. No I/O."""

from collections.abc import Sequence

# ncu's options that take no value, and after which it profiles nothing.
QUERIES = {
    *("-h", "--help", "-v", "--version", "--query-metrics", "--section-folder-restore"),
    *("--list-sets", "--list-sections", "--list-rules", "--list-metrics", "--list-chips"),
}
SWITCHES = {
    *QUERIES,
    *("-f", "--force-overwrite", "--forward-signals", "--call-stack", "--nvtx", "--support-32bit"),
    *("--null-stdin", "--disable-profiler-start-stop", "--quiet", "--verbose", "--open-in-ui"),
    *("--disable-extra-suffixes", "--disable-pm-warp-sampling", "--lockstep-kernel-launch"),
    *("--csv", "--print-metric-attribution", "--print-fp", "--print-rule-details"),
}
WATCHED = ("--import", "--mode", "--clock-control", "--nvtx-include", "--profile-from-start")
COMPLETE_AS_THEY_ARE = ("--section", "--section-folder")
NSYS_COUNTER_OPTIONS = ("--gpu-metrics-device", "--gpu-metrics-devices")
KERNEL_MODULES = ("ipykernel_launcher", "ipykernel")


def ncu_options(arguments: Sequence[str]) -> dict[str, str]:
    """Read ncu's own options, which come before the program."""
    options, rest = {}, list(arguments)
    while rest and rest[0].startswith("-") and rest[0] != "--":
        word = rest.pop(0)
        name, _, value = word.partition("=") if word[1:2] == "-" else (word[:2], "", word[2:])
        alone, name = name == word, _in_full(name)
        if alone and name not in SWITCHES and rest and not rest[0].startswith("-"):
            value = rest.pop(0)
        options[name] = value
    return options


def _in_full(name: str) -> str:
    """Spell out a long option. ncu takes any unambiguous start of one."""
    known = [each for each in (*SWITCHES, *WATCHED) if each.startswith(name)]
    return known[0] if len(known) == 1 and name not in COMPLETE_AS_THEY_ARE else name


def nsys_values(arguments: Sequence[str], *names: str) -> list[str]:
    words = [part for argument in arguments for part in argument.split("=", 1)]
    return [value for name, value in zip(words, words[1:], strict=False) if name in names]


def reads_counters(tool: str, arguments: Sequence[str]) -> bool:
    if tool == "nsys":
        devices = {*nsys_values(arguments, *NSYS_COUNTER_OPTIONS)} - {"none", "help"}
        return bool(devices) and arguments[0] in ("profile", "start")
    options = ncu_options(arguments)
    # In launch mode it waits for another ncu to attach, and that one needs the turn.
    idle = options.keys() & (QUERIES | {"-i", "--import"}) or options.get("--mode") == "launch"
    return bool(arguments) and not idle


def for_mig(tool: str, arguments: Sequence[str]) -> list[str]:
    """Adapt ncu's arguments to a MIG instance, which can't set its card's clocks."""
    needed = tool == "ncu" and "--clock-control" not in ncu_options(arguments)
    return [*(["--clock-control", "none"] if needed else []), *arguments]


def locks_clocks(tool: str, arguments: Sequence[str]) -> bool:
    return tool == "ncu" and ncu_options(arguments).get("--clock-control") not in ("none", "reset")


def kernel_arguments(arguments: Sequence[str]) -> list[str]:
    """Python's arguments from `-m` on, if the profiler is to run a Jupyter kernel."""
    for place, pair in enumerate(zip(arguments, arguments[1:], strict=False)):
        if pair[0] == "-m" and pair[1] in KERNEL_MODULES:
            return list(arguments[place:])
    return []


def profiles_every_cell(tool: str, arguments: Sequence[str]) -> bool:
    """Whether all of a kernel's cells are profiled, or only those that a magic picks."""
    if tool == "nsys":
        return reads_counters(tool, arguments)
    options = ncu_options(arguments)
    waits = options.get("--profile-from-start") in ("off", "no", "0", "false")
    return not (waits or "--nvtx-include" in options)
