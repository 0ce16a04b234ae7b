"""`agent`: passes its arguments to the bot, prints the answer and exits with its code.

Each message is a length and that many bytes. The bot's empty message asks for standard input;
its last holds the exit code in one byte, then the output.
"""

import _socket
import os
import sys

MOST_BYTES = 16_000_000


def framed(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def main() -> int | str:
    if "AGENT_SOCKET" not in os.environ:
        return "agent: not available in this run."
    bot = _socket.socket(_socket.AF_UNIX)
    bot.connect("\0" + os.environ["AGENT_SOCKET"])
    bot.sendall(framed(b"".join(os.fsencode(word) + b"\0" for word in sys.argv[1:])))
    with open(bot.fileno(), "rb", closefd=False) as replies:
        while header := replies.read(4):
            if reply := replies.read(int.from_bytes(header)):
                stream = sys.stderr if reply[0] else sys.stdout
                stream.buffer.write(reply[1:])
                stream.flush()
                return reply[0]
            data = sys.stdin.buffer.read(MOST_BYTES + 1) if sys.stdin else b""
            if len(data) > MOST_BYTES:
                return f"agent: the input is over {MOST_BYTES // 10**6} MB. Send it in parts."
            bot.sendall(framed(data))
    return "agent: the bot hung up without an answer."


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BrokenPipeError:
        os._exit(141)  # As in `agent … | head`, where other programs also end in silence.
    except OSError as error:
        sys.exit(f"agent: {error}")
