"""The dialogs that correct a diagnosis, put a question to the analyst, and show its answer."""

from dataclasses import replace

from console.actions.correcting import checked_words
from console.actions.model import Request
from console.fleet.wording import spell_diagnosis
from console.ui.forms import Perform, blocks, required
from console.ui.kit.dialogs import AnyField, Page, Question
from console.ui.kit.field import Choice, Field
from console.ui.kit.lines import Ink, paragraphs
from console.ui.kit.text_box import TextBox
from console.ui.tabs.parts import text
from store.records.cases import Incident
from store.records.diagnosis import Source
from store.records.vocabulary import Category
from store.text import one_line

_SHOWN_EVIDENCE = 130


def correction_form(incident: Incident, effect: str, request: Request, perform: Perform) -> Question:
    """A correction that stands is shown for editing. Emptying its cause withdraws it."""
    diagnosis = incident.diagnosis
    stands = diagnosis.source is Source.OPERATOR
    cause = Field(diagnosis.cause if stands else "", "empty, to withdraw" if stands else "what went wrong")
    fixes = TextBox("\n".join(diagnosis.fixes) if stands else "", placeholder="optional; one on each line")
    category = Choice(*Category)
    category.text = diagnosis.category

    def accept() -> None:
        if stands and not cause.text.strip():
            perform(replace(request, withdraw=True))
            return
        words, listed = required(cause, "Write the true cause"), tuple(fixes.text.splitlines())
        completed = replace(request, cause=words, category=category.text, fixes=listed)
        checked_words(completed)  # refused while the form is open, so that what was typed stays
        perform(completed)

    found = diagnosis.as_found
    said = [
        text(one_line(found.evidence or spell_diagnosis(found), _SHOWN_EVIDENCE), Ink.CODE),
        text(f"{effect} To withdraw them, empty the cause (Ctrl+U)." if stands else effect, Ink.MUTED),
    ]
    fields: dict[str, AnyField] = {"Cause": cause, "Category": category, "Fixes": fixes}
    return Question(f"Correct {incident.id} of {incident.agent_id}", blocks(said), accept, fields, "Save")


def question_form(effect: str, draft: str, request: Request, perform: Perform) -> Question:
    question = TextBox(draft, placeholder="your question")

    def accept() -> None:
        perform(replace(request, text=required(question, "Write your question")))

    title = f"Ask about {request.targets[0]}"
    return Question(title, blocks([text(effect)]), accept, {"Question": question}, "Ask")


def answer_page(request: Request, answer: str) -> Page:
    return Page(
        f"A model's answer about {request.targets[0]}, unchecked",
        lambda width: [*paragraphs(request.text, width, Ink.MUTED), (), *paragraphs(answer, width, Ink.TEXT)],
    )
