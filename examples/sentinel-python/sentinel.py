#!/usr/bin/env python3
"""A Picket plugin that reports exception handlers which swallow everything."""

import ast

import sentinel_pb2 as pb
from picket_sdk import Pass, Sentinel, serve


def run(p: Pass) -> None:
    """Parses each changed Python file, and looks at the handlers on added lines."""
    for change in p.own_changes():
        added = {line.number for hunk in change.hunks for line in hunk.added}
        if not added or not change.path.endswith(".py"):
            continue
        try:
            tree = ast.parse(p.file("after", change.path))
        except (SyntaxError, ValueError) as error:
            p.log(f"cannot parse {change.path}: {error}")
            continue
        for node in ast.walk(tree):
            if not isinstance(node, ast.ExceptHandler):
                continue
            if node.type is None and node.lineno in added:
                p.report(
                    pb.Finding(
                        severity="block" if p.settings["block"] else "warn",
                        path=change.path,
                        line=node.lineno,
                        message="A bare `except:` hides every failure.",
                        next="Name the exceptions that you expect.",
                    )
                )


SENTINEL = Sentinel(
    "no-bare-except", run, doc="reports a bare except", defaults={"block": True}
)

if __name__ == "__main__":
    serve(SENTINEL)
