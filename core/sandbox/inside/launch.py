"""The first program of every run: it gives up root, sets the limits, and becomes the script.

It also opens the run's listening sockets in the sandbox's own network and hands them to the bot,
so that no forwarder has to run here. `socket` and `signal` would double its time, hence the
modules beneath them.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import resource
import sys


def listen(family: int, address: str | tuple[str, int]) -> _socket.socket:
    listener = _socket.socket(family)
    listener.bind(address)
    listener.listen(1024)
    return listener


def end_with_the_bot(line: int) -> None:
    """Without bubblewrap, leave a process behind that ends this group when the bot hangs up."""
    if os.fork() == 0:
        if os.fork() == 0:
            try:
                os.read(line, 1)
            finally:
                os.killpg(0, _signal.SIGKILL)
        os._exit(0)
    os.wait()


def main(plan_fd: int, line: int) -> None:
    with open(plan_fd, "rb") as file:
        plan = marshal.loads(file.read())
    if os.access("/proc/self/oom_score_adj", os.W_OK):
        with open("/proc/self/oom_score_adj", "wb") as score:
            score.write(b"1000")  # When the machine runs out of memory, the bot is not the victim.
    if (owner := plan["owner"]) is not None:
        os.setgroups([])
        os.setgid(owner)
        os.setuid(owner)
    if plan["confined"]:
        os.setsid()
    else:
        end_with_the_bot(line)

    env, sockets = plan["env"], []
    if plan["proxy"]:
        sockets.append(listen(_socket.AF_INET, ("127.0.0.1", 0)))
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            env[name] = f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
    if plan["agent"]:
        env["AGENT_SOCKET"] = f"worktop-{os.urandom(12).hex()}"
        sockets.append(listen(_socket.AF_UNIX, "\0" + env["AGENT_SOCKET"]))
    fds = [os.open("/proc", os.O_RDONLY), *(listener.fileno() for listener in sockets)]
    rights = b"".join(fd.to_bytes(4, sys.byteorder) for fd in fds)
    bot = _socket.socket(fileno=line)
    bot.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    bot.close()

    for signal in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGINT, _signal.SIGHUP):
        _signal.signal(signal, _signal.SIG_DFL)
    os.umask(0o022)
    try:
        # Python looks for installed packages only in folders that existed when it started.
        os.makedirs(plan["site"], exist_ok=True)
    except OSError as error:
        print(f"pip cannot install here: {error}", flush=True)
    os.makedirs(plan["work"], exist_ok=True)
    os.chdir(plan["work"])
    os.closerange(3, 65536)
    for limit, most in plan["limits"].items():
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (most if hard < 0 else min(most, hard),) * 2)
    os.execve(plan["argv"][0], plan["argv"], env)


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]), int(sys.argv[2]))
    except (OSError, ValueError) as error:
        sys.exit(f"The script could not start: {error}")
