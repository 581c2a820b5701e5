"""The Decisions tab: threads, facts, decision records and the resolutions of reviews."""

from collections.abc import Iterable, Mapping, Sequence

from console.fleet.views import DocumentView, Update
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.markdown import markdown
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.tabs.parts import age, fact, text, when
from console.ui.tabs.tab import Tab
from store.records.entries import Document
from store.records.files import file_key
from store.text import clean


class DecisionsTab(Tab[DocumentView, str]):
    name = "decisions"
    share_beside, share_below = 0.45, 0.45
    empty = ("No decisions", "Threads, facts and records in `decisions/` or `docs/adr/` show here.")
    hints = ("reply",)
    columns = (
        Column("ID", most=20),
        Column("KIND", most=16),
        Column("AGE", least=5, right=True),
        Column("TITLE", least=30, stretches=True),
    )

    def changes(self, update: Update) -> Mapping[str, DocumentView | None]:
        return update.documents

    def identity(self, item: DocumentView) -> str:
        return file_key(item.host, item.path)

    def order(self, item: DocumentView) -> Order:
        return item.order

    def is_problem(self, item: DocumentView) -> bool:
        return item.document.is_open

    def searched(self, item: DocumentView) -> str:
        document = item.document
        return f"{document.id} {document.kind} {document.standing} {document.title}"

    def cells(self, item: DocumentView) -> Sequence[Line]:
        document = item.document
        return (
            text(document.id, Ink.BOLD if document.is_open else Ink.MUTED),
            _kind(document),
            age(document.at, self.view_state.now),
            text(document.title),
        )

    def heading(self, item: DocumentView) -> Line:
        return joined([text(item.document.id, Ink.BOLD), _kind(item.document)])

    def fetch(self, fleet: LiveView, item: DocumentView) -> str:
        return fleet.text_of(item.host, item.path)

    def describe(self, item: DocumentView, fetched: str | None, width: int) -> Iterable[Line]:
        document = item.document
        yield from fact("Title", text(document.title, Ink.BOLD), width)
        yield from fact("Written", when(document.at, self.view_state.now) if document.at else (), width)
        yield from fact("File", text(clean(item.path), Ink.MUTED), width)
        yield ()
        yield from markdown(fetched or "", width)


def _kind(document: Document) -> Line:
    glyph, ink = ("▲", Ink.WARN) if document.is_open else ("○", Ink.MUTED)
    return text(f"{glyph} {document.standing}", ink)
