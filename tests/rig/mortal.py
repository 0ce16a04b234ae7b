"""The real `worktop run`, in a process that kills itself at a chosen write.

The patch is made here, on the test's side. Each write has two crash points: just before its commit
and just after. Processes are forked from one that has done the imports, which saves seconds each.
"""

import importlib
import itertools
import multiprocessing
import os
import signal

import sqlite_utils

from bot.cli import main
from memory.database import Database

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("anthropic", "markdown_it", "bot.cli.run", "bot.adapters.telegram", "bot.adapters.slack"),
        *("bot.adapters.slack.transport.oauth", "tests.rig.crashes"),
    ]
)


def launch(world, die_at=None, deadly=""):
    """Each point that the process reaches adds a byte to `points`, in the world's folder.

    The function that `deadly` names, as `module:name`, kills it when given the word "poison".
    """
    arguments = (world.environment(), world.folder, world.log, die_at, deadly)
    process = _FORKS.Process(target=_live, args=arguments, daemon=True)
    process.start()
    return process


def _live(environment, folder, log, die_at, deadly):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    output, tally = (os.open(f, os.O_WRONLY | os.O_APPEND | os.O_CREAT) for f in (log, "points"))
    os.dup2(output, 1)
    os.dup2(output, 2)
    points, commit, execute = itertools.count(), sqlite_utils.Database.commit, Database.execute

    def point():
        os.write(tally, b".")
        if next(points) == die_at:
            os.kill(os.getpid(), signal.SIGKILL)

    def around(write, *arguments):
        point()
        result = write(*arguments)
        point()
        return result

    def executing(db, sql, parameters=()):
        writes = sql.split()[0] in ("INSERT", "UPDATE", "DELETE", "REPLACE")
        if writes and not db._connect().conn.in_transaction:
            return around(execute, db, sql, parameters)
        return execute(db, sql, parameters)

    sqlite_utils.Database.commit = lambda db: around(commit, db)
    Database.execute = executing
    if deadly:
        _make_deadly(*deadly.split(":"))
    main(["run"])


def _make_deadly(module, name):
    module = importlib.import_module(module)
    function = getattr(module, name)

    def deadly(*arguments):
        if "poison" in repr(arguments):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)

    setattr(module, name, deadly)
