import getpass

from markdown_it import MarkdownIt

from tests.support.fleet import at

CRASHES_UNTIL_MENDED = """
import os, sys, time
if not os.path.exists("mended"):
    sys.exit("ERROR: Missing environment variable: `OPENAI_API_KEY`.")
time.sleep(600)
"""


def test_an_outage_is_told_with_its_cause_length_and_cure(fleet):
    command = fleet.script("worker", CRASHES_UNTIL_MENDED)
    fleet.configure(f'[policy]\nstable_after = "1s"\n[agents.w]\ncommand = {command}\nreplicas = 2\n')
    fleet.start_monitor()
    for name in ("w-1", "w-2"):
        fleet.wait_state(name, "suspended")
    digest = fleet.ok("digest", "--json").json
    (outage,) = digest["outages"]
    assert sorted(outage["agents"]) == ["w-1", "w-2"]
    assert (outage["closed_at"], outage["fixed_by"]) == (None, [])
    assert sorted(matter["id"] for matter in digest["open"]) == ["w-1", "w-2"]

    fleet.write("mended", "")
    fleet.ok("resume", outage["id"], "--reason", "put the key back")
    digest = fleet.ok("digest", "--json").json
    (outage,) = digest["outages"]
    assert "OPENAI_API_KEY" in outage["cause"]
    assert outage["seconds"] >= 1
    assert outage["fixed_by"] == [f"resumed by {getpass.getuser()}, and stayed up: put the key back"]
    assert [crashes["count"] for crashes in digest["crashes"]] == [3, 3]
    assert [(each["kind"], each["actor"]) for each in digest["actions"]] == [
        ("resume", getpass.getuser())
    ] * 2
    assert [matter for matter in digest["open"] if matter["kind"] != "task"] == []
    text = fleet.ok("digest").out
    assert "1 outage (over), 6 crashes, 2 actions" in text
    assert "Ended by: resumed by" in text


def test_only_the_stretch_is_told_but_all_that_is_open(in_review):
    fleet = in_review
    fleet.configure("[prices.m]\ninput = 1_000_000\noutput = 0")
    for minutes, tokens in ((-300, 5), (3, 2)):
        fleet.mail("best", {"type": "progress", "model": "m", "usage": {"input_tokens": tokens}}, minutes)
    fleet.task(1, "done", "Long ago", completed_at=at(-300).isoformat())
    fleet.task(2, "done", "Tonight", completed_at=at(3).isoformat())
    fleet.task(3, "done", "Not yet", completed_at=at(300).isoformat())
    fleet.task(4, "needs_input", "Which one?")
    digest = fleet.ok("digest", "--since", "1h", "--json", now=at(7)).json
    assert [task["id"] for task in digest["tasks_done"]] == ["TASK-002"]
    assert digest["cost"] == 2
    assert [(review["id"], review["closed_at"]) for review in digest["reviews"]] == [("REV-1", None)]
    assert {("agent", "stuck"), ("task", "TASK-004")} <= {
        (each["kind"], each["id"]) for each in digest["open"]
    }
    assert fleet.ok("digest", "--json", now=at(7)).json["cost"] == 7


def test_a_task_that_tells_no_time_counts_from_its_move(fleet):
    fleet.task(1, "done", "Before we looked")
    path = fleet.task(2)
    fleet.ok("status")
    path.rename(fleet.root / "tasks/done" / path.name)
    assert [task["id"] for task in fleet.ok("digest", "--json").json["tasks_done"]] == ["TASK-002"]


def test_agents_words_are_no_markup_and_no_mention(fleet):
    title = "<img src=x> [a](http://b) **bold** @everyone"
    fleet.task(1, "needs_input", f'"{title}"')
    page = MarkdownIt().render(fleet.ok("digest").out)
    assert "&lt;img src=x&gt; [a](http://b) **bold** ＠everyone" in page


def test_a_quiet_night_says_so(fleet):
    text = fleet.ok("digest").out
    assert "nothing happened" in text
    assert "Nothing needs anyone" in text
    assert "is not a time" in fleet.run("digest", "--since", "last night").err


def test_events_since_a_time(in_review):
    def kinds(since):
        return {event["kind"] for event in in_review.list("events", "--since", since, now=at(10))}

    assert "dialectic_triggered" in kinds("5m")
    assert kinds("3m") == set()
    assert kinds(at(5).isoformat()) == kinds("5m")


def test_a_cost_that_came_without_tokens_is_in_the_cost_section(fleet):
    fleet.mail("alpha", {"type": "progress", "cost": 2})
    assert "**$2.00** for 0 tokens" in fleet.ok("digest").out


def test_tokens_without_a_price_are_given_no_cost(fleet):
    fleet.mail("alpha", {"type": "progress", "model": "no-such-model", "usage": {"input_tokens": 500}})
    assert "- 500 tokens since" in fleet.ok("digest").out
