from pathlib import Path

from console.coding_agents.claude import program
from console.coding_agents.discovery import Discovery
from tests.coding_agents.homes import WrittenClaude


def test_a_first_look_waits_for_a_record_that_is_being_rewritten(tmp_path, monkeypatch):
    written = WrittenClaude(Path.home(), tmp_path, {})
    try:
        (record,) = (Path.home() / ".claude/sessions").glob("*.json")
        whole = record.read_text()
        record.write_text("")
        monkeypatch.setattr(program, "_REWRITTEN_WITHIN", 60)
        monkeypatch.setattr(program.time, "sleep", lambda seconds: record.write_text(whole))
        assert [found.session.conversation_id for found in Discovery().look(lambda *_: True)] == [written.id]
    finally:
        written.kill()
