"""Scores the diagnosis on labelled logs: python scripts/score_diagnosis.py LOGS.jsonl [--misses]

A row has `log`, `exit_code`, `lines` (acceptable evidence; none if the log shows no cause), `categories`
(acceptable ones) and `provider_limit`.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from console.diagnosis.diagnose import diagnose
from store.records.diagnosis import Diagnosis, Exit
from store.records.vocabulary import Category
from store.text import clean


def judged(row: dict[str, Any], found: Diagnosis) -> dict[str, tuple[bool, bool]]:
    """For each measure that applies to the row: whether it holds, and whether that is good."""
    is_acceptable = found.category in row["categories"]
    measures = {
        "an acceptable category": (is_acceptable, True),
        "a wrong category": (not is_acceptable and found.category is not Category.UNKNOWN, False),
    }
    if row["lines"]:
        evidence = (found.evidence or "").strip("…")
        measures["the right line"] = (
            bool(evidence) and any(evidence in clean(x) for x in row["lines"]),
            True,
        )
        measures["no line, though there is one"] = (not evidence, False)
    else:
        measures["a line, though there is no cause"] = (found.evidence is not None, False)
    if row["provider_limit"]:
        measures["a provider limit waited out"] = (found.provider_limit, True)
    else:
        measures["something else waited out"] = (found.provider_limit, False)
    return measures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--misses", action="store_true", help="print each row that went wrong")
    args = parser.parse_args()
    results: dict[str, list[bool]] = defaultdict(list)
    for row in map(json.loads, args.logs.read_bytes().splitlines()):
        found = diagnose(row["log"], Exit(row.get("exit_code")))
        measures = judged(row, found)
        for name, (holds, _) in measures.items():
            results[name].append(holds)
        missed = [name for name, (holds, is_good) in measures.items() if holds != is_good]
        if missed and args.misses:
            print(f"=== {row.get('id')}: {missed}", row["log"], sep="\n")
            print(f"--- wanted {row['categories']} {row['lines']}")
            print(f"--- found {found.category} ({found.source}) {found.cause}: {found.evidence}")
    for name, held in sorted(results.items()):
        print(f"{name}: {sum(held)} of {len(held)} ({sum(held) / len(held):.0%})")


if __name__ == "__main__":
    main()
