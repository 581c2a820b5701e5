import pytest

from console.diagnosis.fingerprint import fingerprint
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category


def of(line):
    return fingerprint(Diagnosis(Category.UNKNOWN, "a cause", line))


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("{} ERROR the ledger is sealed", "2026-03-01T10:00:00Z", "2026-04-11T23:59:07.120+02:00"),
        ("{}ERROR the ledger is sealed", "[10:00:00] ", ""),
        ("{} ERROR the ledger is sealed", "writer-1  |", "reader-2 |"),
        ("{}: the ledger is sealed", "Mar  1 10:00:00 box python[12]", "Apr 11 23:00:00 box python[977]"),
        ("Error: shard {} is sealed", "7", "429"),
        ("Error: lease {} was lost", "9f1c22ab", "deadbeef"),
        (
            "Error: job {} lost",
            "123e4567-e89b-12d3-a456-426614174000",
            "aaaabbbb-cafe-4bad-face-00000000000f",
        ),
        ("Error: overloaded ({})", "req_011CTabcXYZabcdefg", "req_zzzzYYYYxxxxWWWW"),
        ("Error: overloaded, request id: {}", "abc-def", "x1"),
        ("Error: cannot lock '{}'", "/srv/a/state.db", "./work/b-2/other.db"),
        ("Error: cannot lock {}", "jobs/a/state.db", "/tmp/tmpk_3x/state.db"),
        ("Rate limit reached, try again in {}", "1.5s", "2m30s"),
        ("You've hit your limit, resets {}", "3pm", "11:30 AM"),
        ("Error: connect ECONNREFUSED {}", "10.0.0.4:5432", "10.0.0.17:5432"),
        ("Error: no answer from https://api.example.com/{}", "v1/jobs/12?x=a", "v1/jobs/99"),
        ("ERROR {} lost its lease", "worker-1", "worker-22"),
        ("ERROR {} lost its lease", "job_1", "job_22"),
    ],
)
def test_ids_numbers_times_and_paths_are_ignored(template, one, other):
    assert of(template.format(one)) == of(template.format(other))


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("KeyError: '{}'", "DB_URL", "API_URL"),
        ("KeyError: '{}'", "S3_BUCKET", "R2_BUCKET"),
        ("No module named '{}'", "boto3", "boto"),
        ("No module named '{}'", "h2", "h11"),
        ("Error: Cannot find module '{}'", "@acme/one", "@acme/two"),
        ("The model `{}` does not exist", "o1", "o3"),
        ("Error: {} is retired", "gpt-4.1", "gpt-5.1"),
        ("Error code: {} - refused", "401", "403"),
        ("API Error: {} refused", "500", "529"),
        ("Client error '{} Refused' for url", "401", "404"),
        ("sh: 1: {}: not found", "python2", "python3"),
        ("Error: no answer from https://{}/v1", "api.example.com", "db.example.com"),
    ],
)
def test_names_and_statuses_tell_failures_apart(template, one, other):
    assert of(template.format(one)) != of(template.format(other))


@pytest.mark.parametrize("line", [None, "", "12:00:01 ---"])
def test_without_a_line_there_is_no_fingerprint(line):
    assert of(line) is None
