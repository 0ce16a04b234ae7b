"""What the model is told when the browser cannot do as asked."""


class BrowserError(Exception):
    """The message is for the model. It says what went wrong and what to do about it."""


def first_line(error: BaseException) -> str:
    """Playwright's message, without the method's name and the call log."""
    line = str(error).partition("\n")[0]
    return line.partition(": ")[2] or line


def breakdown(error: BaseException) -> str:
    return f"The browser failed ({first_line(error)}). Scan the url again; logins are kept."
