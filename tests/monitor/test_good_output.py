from console.diagnosis.fingerprint import line_digest
from console.monitor.good_output import MOST_LINES, familiar_lines, learn_lines
from tests.monitor.agents import QUICK, agent
from tests.support.waiting import wait_for

NOISY = """['sh', '-c', 'cat why; echo "ERROR metrics $$: connection refused"; test ! -s why']"""


def test_a_crash_is_blamed_on_the_line_that_good_runs_never_printed(fleet):
    fleet.write("why", "")
    fleet.configure(f"{QUICK}crash_limit = 1\n" + agent("a", NOISY))
    fleet.start_monitor()
    wait_for(lambda: familiar_lines(fleet.root, "a"), fleet.monitor_log)
    fleet.write("why", "kirjanpito lukittu\n")
    fleet.run("start", "a", "--no-wait")
    diagnosis = wait_for(lambda: fleet.agent("a")["diagnosis"], fleet.monitor_log)
    assert diagnosis["evidence"] == "kirjanpito lukittu"
    assert diagnosis["source"] == "last_error"


def test_only_the_latest_lines_are_kept_and_none_in_words(tmp_path):
    lines = ["word " + "".join("ghijklmnop"[int(digit)] for digit in str(n)) for n in range(1_200)]
    for start in range(0, len(lines), 300):
        learn_lines(tmp_path, "a", "\n".join(lines[start : start + 300]))
    assert familiar_lines(tmp_path, "a") == [line_digest(line) for line in lines[-MOST_LINES:]]
    assert "word" not in (tmp_path / ".agent-console/good-runs/a.lines").read_text()
