from dataclasses import replace
from datetime import UTC, datetime, timedelta

from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category, Language, Reason
from store.workspace.compose import CrashFacts, IncidentFacts

AT = datetime(2026, 3, 1, 8, 5, 9, tzinfo=UTC)
TASK = """---
id: TASK-007
title: [login] 修复登录: step #2
role: implementer
priority: 1
dependencies: [TASK-004, TASK-005]
agent_id: builder-1
claimed_at: 2026-03-01T08:05:09+00:00
---

请先修复登录页面。
"""


def put(root, path, content):
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def files(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def crashes(*tails):
    return tuple(CrashFacts(AT + timedelta(seconds=n), "exit 1", None, tail) for n, tail in enumerate(tails))


def incident(**changes):
    facts = IncidentFacts(
        incident_id="INC-1",
        agent_id="builder_1",
        role="builder",
        opened_at=AT,
        language=Language.EN,
        reason=Reason.CRASH_LOOP,
        diagnosis=Diagnosis(Category.CONFIG, "DB_URL not set", "KeyError: 'DB_URL'", ("set DB_URL",)),
        crashes=crashes("same log", "other log", "same log"),
        crash_count=3,
        blocks=("TASK-001",),
        resume_command="agent-console resume builder_1",
    )
    return replace(facts, **changes)
