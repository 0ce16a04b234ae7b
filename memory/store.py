"""A workspace's SQLite file, and everything in it."""

from pathlib import Path

from memory.database import Database
from memory.knowledge.facts import Facts
from memory.knowledge.lessons import Lessons
from memory.knowledge.sops import Sops
from memory.knowledge.sops.proposals import Proposals
from memory.knowledge.sops.proven_shapes import ProvenShapes
from memory.knowledge.sops.uses import Uses
from memory.precedents.index import Precedents
from memory.recall.history import History
from memory.records.calls import Calls
from memory.records.chat.chat_models import ChatModels
from memory.records.chat.contacts import Contacts
from memory.records.chat.inbox import Inbox
from memory.records.chat.instructions import Instructions
from memory.records.chat.outbox import Outbox
from memory.records.chat.overheard import Overheard
from memory.records.chat.posts import Posts
from memory.records.exploration import Explorations
from memory.records.job_events import JobEvents
from memory.records.jobs import Jobs
from memory.records.journal import Journal
from memory.records.questions import Questions
from memory.records.sessions import Sessions
from memory.records.spending import Spending
from memory.records.sweeps import Sweeps
from memory.records.tasks import Tasks


class Store:
    def __init__(self, path: Path, folder: Path | None = None) -> None:
        """`folder` is the workspace's, if the file lies elsewhere."""
        self.db = db = Database(path)
        self.sessions = Sessions(db)
        self.tasks = Tasks(db)
        self.journal = Journal(db)
        self.sweeps = Sweeps(db)
        self.inbox = Inbox(db)
        self.outbox = Outbox(db, folder)
        self.overheard = Overheard(db)
        self.posts = Posts(db)
        self.questions = Questions(db)
        self.instructions = Instructions(db)
        self.chat_models = ChatModels(db)
        self.contacts = Contacts(db)
        self.jobs = Jobs(db)
        self.job_events = JobEvents(db)
        self.explorations = Explorations(db)
        self.calls = Calls(db)
        self.spending = Spending(db)
        self.history = History(db)
        self.precedents = Precedents(db)
        self.facts = Facts(db)
        self.sops = Sops(db)
        self.shapes = ProvenShapes(db)
        self.uses = Uses(db)
        self.lessons = Lessons(db)
        self.proposals = Proposals(db)
