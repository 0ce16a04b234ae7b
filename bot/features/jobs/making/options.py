"""The options that `agent schedule`, `agent watch` and `agent on` share."""

import argparse
from collections.abc import Sequence

from bot.settings.values import zone_name
from core.capabilities.run import Parser, SubcommandError

VERBS = ("list", "delete", "change")


def add_work_options(parser: Parser) -> argparse._MutuallyExclusiveGroup:
    parser.add_argument("--step", metavar="last|N", help="save that step's script as the --sop")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--say", metavar="TEXT")
    what.add_argument("--sop", nargs="+", metavar=("NAME", "ARG"))
    what.add_argument("--task", metavar="TEXT")
    return what


def add_common_options(parser: Parser, arguments: str) -> None:
    parser.add_argument("--tz", "--zone", "--timezone", default="", metavar="ZONE")
    parser.add_argument("--name", default="")
    parser.add_argument("--to", default="", metavar="TARGET")
    parser.add_argument("args", nargs="*", metavar=arguments)


def parse(parser: Parser, argv: Sequence[str]) -> argparse.Namespace:
    """What follows `--` is the script's own, even if it starts with a dash."""
    cut = argv.index("--") if "--" in argv else len(argv)
    given = parser.parse_intermixed_args(argv[:cut])
    given.args = [*given.args, *argv[cut + 1 :]]
    try:
        given.tz = given.tz and zone_name(given.tz)
    except ValueError as error:
        raise SubcommandError(str(error)) from None
    return given
