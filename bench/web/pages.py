"""Recall of the main text in the first scan, beside innerText cut to the same size.

Usage: python -m bench.web.pages FOLDER [OUTPUT]

FOLDER holds NAME.html, with its main text in NAME.txt. The scans are saved in OUTPUT if given.
"""

import asyncio
import re
import statistics
import sys
from pathlib import Path

from aiohttp import web

from bench.web.rig import rig

LIMIT = 10_000
IDEOGRAPH = "\u3040-\u30ff\u3400-\u9fff"


def words(text: str) -> set[str]:
    return set(re.findall(rf"[{IDEOGRAPH}]|[^\W{IDEOGRAPH}]+", text.lower()))


def saved_pages(folder: Path) -> web.Application:
    async def page(request: web.Request) -> web.Response:
        file = folder / request.match_info["name"]
        if file.suffix != ".html" or not file.is_file():
            raise web.HTTPNotFound
        return web.Response(body=file.read_bytes(), content_type="text/html", charset="utf-8")

    app = web.Application()
    app.router.add_get("/{name}", page)
    return app


async def main(folder: Path, output: Path | None = None) -> None:
    rows = []
    print(f"{'page':24} innerText   scan  characters  controls")
    async with rig(saved_pages(folder)) as (browser, place, site):
        for file in sorted(folder.glob("*.html")):
            wanted = words(file.with_suffix(".txt").read_text("utf-8")[:6000])
            scan = await browser.scan(place, url=f"{site}/{file.name}", limit=LIMIT)
            plain = (await browser.execute(place, "document.body.innerText")).value[:LIMIT]
            baseline, recall = (len(wanted & words(text)) / len(wanted) for text in (plain, scan))
            controls = len(re.findall(r"\[\d+[ :]", scan))
            rows.append((baseline, recall, len(scan)))
            print(f"{file.stem:24} {baseline:9.3f} {recall:6.3f} {len(scan):11,} {controls:9}")
            if output:
                (output / f"{file.stem}.txt").write_text(scan, "utf-8")
    baselines, recalls, sizes = zip(*rows, strict=True)
    print(
        f"{'mean; median size':24} {statistics.mean(baselines):9.3f} "
        f"{statistics.mean(recalls):6.3f} {statistics.median(sizes):11,.0f}"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main(*map(Path, sys.argv[1:3])))
