"""Which fields of a form page the first scan shows, and under what label.

Usage: python -m bench.web.forms FOLDER

FOLDER holds form-NAME.html, with the names of its fields under "fields" in form-NAME.json.
"""

import asyncio
import json
import re
import sys
from collections import Counter
from pathlib import Path

from bench.web.pages import saved_pages
from bench.web.rig import rig

# What the page itself says of each field, and which field each reference in the scan stands for.
SURVEY = """
const [names, references] = args.map(JSON.parse);
const shown = {};
for (const reference of references) shown[(await element(reference)).name] ??= reference;
return names.map((name) => {
  const field = document.getElementsByName(name)[0];
  const label = field.labels[0]?.textContent.replace(/\\s+/g, " ").trim();
  return [name, shown[name], field.checkVisibility(), label];
});
"""


async def main(folder: Path) -> None:
    async with rig(saved_pages(folder)) as (browser, place, site):
        for file in sorted(folder.glob("form-*.json")):
            names = json.loads(file.read_text("utf-8"))["fields"]
            scan = await browser.scan(place, url=f"{site}/{file.stem}.html")
            labels = dict(re.findall(r'\[(\d+) \w+: (.*?)(?: = "|, name=|\])', scan))
            behind = " | ".join(re.findall(r"opens fields: (.*?)\]", scan))
            given = [json.dumps(names), f"[{','.join(labels)}]"]
            survey = await browser.execute(place, SURVEY, args=given)
            tally: Counter[str] = Counter()
            for name, reference, visible, own in json.loads(survey.value):
                label = labels.get(str(reference), "")
                if label and label != name and (own or "") in label:
                    verdict = "shown with its label"
                elif not visible and own and own in behind:
                    verdict, label = "on a closed tab, named beside it", own
                else:
                    verdict = "shown without a label" if reference else "missing"
                tally[verdict] += 1
                print(f"  {name:30} {verdict:34} {label[:50]}")
            print(f"{file.stem}: {len(names)} fields; {dict(tally)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1])))
