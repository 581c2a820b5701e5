from tests.actions.test_tasks import THREAD, THREAD_PATH


async def test_a_task_is_added_assigned_and_released(fleet, operator):
    fleet.task("TASK-001", "Write the parser", "claimed", agent_id="a-1", role="builder")
    await operator.open()
    await operator.press("4", "o", "Write the docs", "tab", "tab", "0", "tab", "TASK-9", "enter")
    await operator.see("there is no task TASK-9", "Write the docs")
    await operator.press("backspace", "001", "enter")
    await operator.see_row("TASK-002", "Write the docs")
    await operator.press("G", "d", "docs", "enter")
    await operator.see("TASK-002 is for docs")
    written = (fleet.root / "tasks/available/TASK-002.md").read_text()
    assert "role: docs\npriority: 0\ndependencies: [TASK-001]\n" in written
    await operator.press("g", "u")
    await operator.see("two agents may do the task")
    await operator.press("y")
    await operator.see_row("TASK-001", "available")


async def test_a_task_that_could_not_be_written_is_offered_again(fleet, operator):
    await operator.open()
    await operator.press("4", "o", "Write the docs")
    (fleet.root / "tasks/available").rmdir()
    (fleet.root / "tasks/available").touch()
    await operator.press("enter")
    await operator.see("Cannot add a task")
    await operator.press("o")
    await operator.see("Add a task", "Write the docs")


async def test_a_thread_is_answered_with_its_task(fleet, operator):
    fleet.write(THREAD_PATH, THREAD)
    fleet.task("TASK-001", "Do the work", "needs_input")
    await operator.open()
    await operator.press("5")
    await operator.see_row("THR-001", "unanswered")
    assert "e Reply" in operator.footer
    await operator.press("e")
    await operator.see("It also answers TASK-001")
    await operator.press("SQLite", "enter")
    await operator.see_row("THR-001", "○ answered")
    await operator.see("TASK-001 is available again")
