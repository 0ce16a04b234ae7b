"""How much longer a page ten times as large takes to scan.

Usage: python -m bench.web.scaling

The page is already open, so that the figure holds neither loading nor waiting for it to settle.
"""

import asyncio
import statistics
import time

from aiohttp import web

from bench.web.rig import rig

SHAPES = {
    "article": (
        "<main>{}</main>",
        "<p>Paragraph {0} of the text, with <a href=/{0}>a link</a>.</p>",
    ),
    "table": ("<table>{}</table>", "<tr><td>{0}<td>Item {0}<td><button>Edit {0}</button>"),
    "form": ("<form>{}</form>", "<div><label for=f{0}>Field {0}</label><input id=f{0}></div>"),
    "cards": ("<ul>{}</ul>", "<li><div><h3><a href=/{0}>Card {0}</a></h3><p>${0}</p></div>"),
}
SIZES = (1_000, 10_000)


async def page(request: web.Request) -> web.Response:
    frame, item = SHAPES[request.match_info["shape"]]
    items = "".join(map(item.format, range(int(request.match_info["size"]))))
    return web.Response(text=f"<!doctype html>{frame.format(items)}", content_type="text/html")


async def main() -> None:
    app = web.Application()
    app.router.add_get("/{shape}/{size}", page)
    async with rig(app) as (browser, place, site):
        for shape in SHAPES:
            medians = []
            for size in SIZES:
                await browser.scan(place, url=f"{site}/{shape}/{size}")
                times = []
                for _ in range(7):
                    start = time.perf_counter()
                    await browser.scan(place)
                    times.append(time.perf_counter() - start)
                medians.append(statistics.median(times))
            small, large = medians
            print(f"{shape:8} {small:6.2f} s {large:6.2f} s  ratio {large / small:.1f}")


if __name__ == "__main__":
    asyncio.run(main())
