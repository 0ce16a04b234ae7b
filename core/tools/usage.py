"""A saved script's usage line: where a file goes in it, and which failures are the caller's slip.

A model wrote the line, so it may be loose or wrong. Nothing is refused on its word alone.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from core.context.clipping import one_line
from memory.knowledge.sops.procedure import SavedScript
from memory.patterns import lazy_regex

_TOKEN = lazy_regex(r"[\[\]]|\.\.\.|…|\([^()]*\)|<[^<>]*>|(?:(?!\.\.\.)[^\s\[\]()<…])+|\S")
_PROGRAM = lazy_regex(r"(?i)^\s*(usage:\s*)?((python3?|bash)\s+)?(\S+\.(py|sh)(\s|$))?")
_PLACEHOLDER = lazy_regex(r"<.+>|[A-Z][A-Z0-9_-]*(\.\w+)?|[a-z0-9]+([_.][a-z0-9]+)+")
_FILE = lazy_regex(
    r"(?i)file|path|csv|tsv|xls|pdf|json|xml|docx|pptx|txt|zip|image|photo|sheet|workbook|database"
    r"|(?<![a-z])(input|in|logs?|db|doc|png|jpg)(?![a-z])"
)
_OUTPUT = lazy_regex(r"(?i)(?<![a-z])(out|dest|target|result)")
_VALUE = lazy_regex(
    r"(?i)YY|(?<![a-z])(month|date|day|week|year|quarter|period|from|to|since|start|end|url|name|id"
    r"|n|count|number|amount|limit|threshold|rate|column|region|currency|email|query|word)s?(?![a-z])"
)
_DATE_FORMAT = lazy_regex(r"(?:^|[(<])(YYYY(?:-MM(?:-DD)?)?)(?:$|[)>])")
_DATE_PARTS = {"YYYY": r"\d{4}", "MM": "(0?[1-9]|1[0-2])", "DD": r"(0?[1-9]|[12]\d|3[01])"}
_FILE_NAME = lazy_regex(r"[^@:]+\.[A-Za-z]\w{0,4}")

# What a script's text shows.
_READS_ARGUMENTS = lazy_regex(r"argv|argparse|\$\{?[1-9@*]")
_HAS_DEFAULTS = lazy_regex(
    r"len\((sys\.)?(arg|a\))|argv\[\d*:\d*\] *(or|\+|else)|(if|not) (sys\.)?(argv|args)|\*\w+ *= "
    r"|IndexError|nargs=.\?|next\(iter|\$#|\$\{\d:?[-=]|-[zn] \"?\$\{?\d"
)
_TAKES_ALL = lazy_regex(r"\bin (sys\.)?argv\[1:\]|\$\{?[@*]")
_READS_ANY_DATE = lazy_regex(
    r"dateutil|dateparser|to_datetime|Period|Timestamp|date +(-d|--date)|%[bB]"
)
_OPENS_ARGUMENT = lazy_regex(
    r"(?:open|read_\w{1,9}|load_workbook|Path|connect)\((?:sys\.)?argv\[(\d)\]"
)

# What a failed run's output shows.
_FRAMES = lazy_regex(r"(?m)^Traceback \(most recent call last\):\n(?:  .*\n)*")
_NOT_FOUND = lazy_regex(
    r"(?i)no such file|not found|not exist|cannot (open|find|access)|can.t open"
)
_USAGE_ERROR = lazy_regex(r"(?im)^usage:|: error: (argument|unrecognized|the following arguments)")
_WRONG_COUNT = lazy_regex(
    r"(?m)(?:argv|args)\b.*\n(?:[ ~^]+\n)?(?:IndexError: list index|ValueError: .* to unpack)"
    r"|: \$?\d: (?:unbound variable|parameter )"
)
_SPLIT_FAILED = lazy_regex(r"argv\[\d\]\.split.*\n(?:[ ~^]+\n)?ValueError: .* to unpack")
_BAD_VALUE = lazy_regex(r"(?i)^\S*(Value|Key|Parser?)Error|invalid|unknown|not a valid|must be")
_TAIL = 4000


@dataclass
class _Slot:
    name: str
    optional: bool
    option: str = ""
    """The option whose value it is."""
    repeats: bool = False

    @property
    def is_input(self) -> bool:
        words = f"{self.option} {self.name}"
        is_value = _VALUE.search(self.name) and not re.search("(?i)file|path|csv", words)
        return bool(_FILE.search(words)) and not _OUTPUT.search(words) and not is_value


class Usage:
    def __init__(self, script: SavedScript, kept: Collection[str] = ()) -> None:
        """A line may name a file that is `kept` with the SOP. No other file goes in its place."""
        self._script, self._kept = script.text, kept
        self._slots, self._is_formal = _parse(script.usage[:1000])
        self._positional = [slot for slot in self._slots if not slot.option]

    def with_files(self, args: Sequence[str], files: Sequence[str]) -> list[str]:
        """The arguments, with attachments that they do not name put where files belong."""
        named = {arg.rpartition("=")[2].removeprefix("./") for arg in args} | set(args)
        # With ./ in front, a name is not taken for an option.
        new = [f"./{f}" if f[0] == "-" else f for f in files if f not in {*named, *self._kept}]
        if not new or not _READS_ARGUMENTS.search(self._script):
            return list(args)
        if not self._slots:
            return list(args) or new
        given = {arg.partition("=")[0] for arg in args}
        options = [s.option for s in self._slots if s.is_input and s.option not in {"", *given}]
        places = self._places(args)
        if not (targets := self._targets([args[place] for place in places], len(new))):
            fitting = zip(options, new, strict=False) if len(new) <= len(options) else ()
            return [*args, *(word for pair in fitting for word in pair)]
        placed = list(args)
        for done, (target, file) in enumerate(zip(targets, new, strict=True)):
            before = target - done
            placed.insert(done + (places[before] if before < len(places) else len(args)), file)
        return placed

    def sure_slip(self, args: Sequence[str]) -> str:
        """What is wrong with these arguments, if the line and the script's text agree on it."""
        if not self._is_formal or not _READS_ARGUMENTS.search(self._script):
            return ""
        if {"-h", "--help"} & set(args):
            return ""
        lenient = _HAS_DEFAULTS.search(self._script) or (args and _TAKES_ALL.search(self._script))
        if len(args) < self._required and not lenient:
            return self._too_few(args)
        value, slip = self._misspelled_date(args)
        return "" if value in self._script or _READS_ANY_DATE.search(self._script) else slip

    def slip_in(self, output: str, args: Sequence[str], absent: Sequence[str]) -> str:
        """What a failed run shows to be wrong with its arguments. `absent` ones named no file."""
        tail = output[-_TAIL:]
        lines = [line for line in without_frames(tail).splitlines() if line[:1] not in "["]
        last = lines[-1] if lines else ""
        for arg in absent:
            told = any(_NOT_FOUND.search(line) and _names(line, arg) for line in lines)
            if told or (_FILE_NAME.fullmatch(arg) and "no such table" in last):
                return f"There is no file {one_line(arg)} here."
        # With defaults it may have run so for months, and have broken now for another reason.
        broke = "Traceback" in tail or re.search(r"\$\{\d:?[-=]", self._script)
        lacking = self._is_formal and len(args) < self._required
        if lacking and (not broke or _WRONG_COUNT.search(tail)):
            return self._too_few(args)
        fits = self._is_formal and self._required <= len(args) <= len(self._positional)
        if _WRONG_COUNT.search(tail) and not fits:
            return "It got the wrong number of arguments."
        if _USAGE_ERROR.search(tail) or _SPLIT_FAILED.search(tail):
            return "It did not accept these arguments."
        values = (arg for arg in args if arg in last and not _FILE_NAME.fullmatch(arg))
        for value in values if _BAD_VALUE.search(last) else ():
            if re.search(rf"""(['"‘]){re.escape(value)}['"’]|: {re.escape(value)}$""", last):
                return f"It did not accept “{one_line(value)}”."
        return self._misspelled_date(args)[1] if _BAD_VALUE.search(last) else ""

    @property
    def _required(self) -> int:
        return sum(not slot.optional for slot in self._positional)

    def _too_few(self, args: Sequence[str]) -> str:
        plural = "s" if self._required > 1 else ""
        return f"It needs {self._required} argument{plural}, and got {len(args) or 'none'}."

    def _places(self, args: Sequence[str]) -> list[int]:
        """Where the arguments are that are neither an option nor its value."""
        valued = {slot.option for slot in self._slots if slot.option}
        return [
            place
            for place, arg in enumerate(args)
            if not _is_option(arg) and not (place and args[place - 1] in valued)
        ]

    def _targets(self, given: Sequence[str], count: int) -> list[int]:
        """The positions that so many more files should have, or none if they have no place."""
        slots = self._positional
        free = {place: slot for place, slot in enumerate(slots) if slot.name not in self._kept}
        inputs = [place for place, slot in free.items() if slot.is_input]
        if not inputs and not any(slot.is_input and slot.option for slot in self._slots):
            opened = sorted({int(n) - 1 for n in _OPENS_ARGUMENT.findall(self._script)})
            vague = [place for place, slot in free.items() if not _VALUE.search(slot.name)]
            vague = [place for place in vague if not _OUTPUT.search(slots[place].name)]
            inputs = [place for place in opened if place in vague] or vague
        if many := [place for place in inputs if slots[place].repeats]:
            first = min(len(given), many[0])
            return list(range(first, first + count))
        outputs = sum(bool(_OUTPUT.search(slot.name)) for slot in slots)
        files = [arg for arg in given if _FILE_NAME.fullmatch(arg) and arg not in self._kept]
        named = max(len(files) - outputs, 0)
        has_room = len(given) + count <= len(slots) or any(slot.repeats for slot in slots)
        targets = inputs[named : named + count]
        return targets if has_room and len(targets) == count else []

    def _misspelled_date(self, args: Sequence[str]) -> tuple[str, str]:
        """The first value that lacks the format which the line gives it, and what to say of it."""
        given, slots = [args[place] for place in self._places(args)], self._positional
        if len(given) == len(slots) and not any(slot.repeats for slot in slots):
            for slot, value in zip(slots, given, strict=True):
                if spelling := _DATE_FORMAT.search(slot.name):
                    pattern = "-".join(_DATE_PARTS[part] for part in spelling[1].split("-"))
                    if not re.fullmatch(pattern, value):
                        return value, f"“{one_line(value)}” is not of the form {spelling[1]}."
        return "", ""


def without_frames(output: str) -> str:
    """Each Python traceback cut to the line that says what went wrong."""
    return _FRAMES.sub("", output)


def _parse(line: str) -> tuple[list[_Slot], bool]:
    """The line's slots, and whether it holds nothing else, such as prose."""
    slots: list[_Slot] = []
    depth, option, formal = 0, "", True
    for token in _TOKEN.findall(_PROGRAM.sub("", re.sub(r"(--?[\w-]+)=", r"\1 ", line))):
        before, option = option, ""
        if token in "[]":
            depth += 1 if token == "[" else -1
        elif token in ("...", "…") and slots:
            slots[-1].repeats = True
        elif token.startswith("(") and slots:
            slots[-1].name += token
            slots[-1].optional |= bool(re.search("(?i)optional|default", token))
        elif _is_option(token):
            option = token
        elif _PLACEHOLDER.fullmatch(token) or _FILE.fullmatch(token) or _VALUE.fullmatch(token):
            # In `--dry-run FILE`, the file is not the option's value.
            is_file = _Slot(token, False).is_input and depth == 0
            is_flag = is_file and not (_FILE.search(before) or _OUTPUT.search(before))
            slots.append(_Slot(token, depth > 0, "" if is_flag else before))
        elif not (before or depth):
            formal = False
    return slots, formal and bool(slots)


def _is_option(word: str) -> bool:
    return bool(re.match(r"--?[A-Za-z]", word))


def _names(line: str, arg: str) -> bool:
    return bool(arg and re.search(rf"(?<![\w.-]){re.escape(arg)}(?![\w/-]|\.\w)", line))
