import pytest

from console.coding_agents.codex.rows import read_row


def step_of(kind, **fields):
    (step,) = read_row({"type": "response_item", "payload": {"type": kind, **fields}})
    return step


def test_a_patch_is_shown_whole_and_summarized_by_its_files():
    patch = "*** Begin Patch\n*** Update File: a.py\n-old\n+new\n*** Delete File: b.py\n*** End Patch"
    call = step_of("custom_tool_call", name="apply_patch", input=patch)
    assert call.text == patch
    assert call.summary == "apply_patch a.py b.py"


def test_a_command_shows_its_folder_and_that_it_leaves_the_sandbox():
    given = '{"cmd": "rm -r *", "workdir": "/srv", "sandbox_permissions": "require_escalated"}'
    call = step_of("function_call", name="exec_command", arguments=given)
    assert call.text == "# in /srv\n# outside the sandbox\nrm -r *"
    assert call.must_ask


@pytest.mark.parametrize(
    ("output", "text", "failed"),
    [
        (
            "Process exited with code 0\nOutput:\nProcess exited with code 1",
            "Process exited with code 1",
            False,
        ),
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nno", "Exit code 2\nno", True),
        ("Process running with session ID 7\nOutput:\nso far", "so far", False),
        ("aborted by user", "aborted by user", False),
    ],
)
def test_only_the_header_tells_a_commands_exit_code(output, text, failed):
    result = step_of("function_call_output", output=output)
    assert result.text == text
    assert result.failed is failed
