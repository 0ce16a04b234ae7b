"""How often the pointers name the right skill: python bench/recall/pointers.py SKILLS_FOLDER"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from memory.database import Database
from memory.knowledge.sops import Sops
from memory.knowledge.sops.pointers import pointers
from memory.knowledge.sops.procedure import Author, Procedure
from memory.scope import Scope


def load_skills(db: Database, folder: Path) -> None:
    for file in sorted(folder.glob("*/SKILL.md")):
        _, front, body = file.read_text(encoding="utf-8").split("---\n", 2)
        procedure = Procedure(description=yaml.safe_load(front)["description"], body=body)
        Sops(db).save(Scope(), Author("bench"), file.parent.name, procedure)


def main(folder: Path) -> None:
    lines = (Path(__file__).parent / "requests.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    with TemporaryDirectory() as home:
        db = Database(Path(home) / "workspace.db")
        load_skills(db, folder)
        for case in cases:
            case["found"] = [sop.name for sop in pointers(db, Scope(), "bench", case["request"])]
    for name in dict.fromkeys(case["set"] for case in cases):
        own = [case for case in cases if case["set"] == name]
        right = [case["skill"] in case["found"] for case in own if case["skill"]]
        stray = [bool(case["found"]) for case in own if not case["skill"]]
        print(
            f"{name}: the right skill for {sum(right)} of {len(right)}; "
            f"a pointer for {sum(stray)} of {len(stray)} that should match none"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
