"""Print what a policy does to a file's posts."""

from typing import Any

from madstream.cli.terminal import print_table
from madstream.ops.policy_trial import ACTIONS


def print_trial(results: dict[str, Any]) -> None:
    rows = {**results["rules"], "all posts": results["actions"]}
    print_table(
        [[f"policy {results['digest']}", *ACTIONS]]
        + [[rule, *(f"{counts[one]:,}" for one in ACTIONS)] for rule, counts in rows.items()]
    )
    for goal, found in results["thresholds"].items():
        lead = f"\nFor that {'precision' if goal == 'precision' else 'number of reviews'}"
        if not found:
            print(f"{lead}, no --abusive-threshold will do: change the rules above.")
            continue
        facts = [f"{found['share']:.1%} of the posts go to the queue"]
        if found["reviews_a_day"] is not None:
            facts.append(f"{found['reviews_a_day']:,} a day")
        facts += (f"{n} {found[n]:.3f}" for n in ("precision", "recall") if found[n] is not None)
        print(f"{lead}, set --abusive-threshold {found['threshold']}: {', '.join(facts)}.")
