import pytest

from console.coding_agents.claude.rows import read_row


@pytest.mark.parametrize(("written", "branch"), [("topic", "topic"), ("HEAD", None), ("", None)])
def test_only_a_real_branch_is_named(written, branch):
    (said,) = read_row({"type": "user", "message": {"content": "Read it"}, "gitBranch": written})
    assert said.branch == branch
