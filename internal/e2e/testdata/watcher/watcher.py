"""A plugin that looks at every tool call, and blocks one that names "forbidden"."""

import sentinel_pb2 as pb
from picket_sdk import Pass, Sentinel, serve


def run(p: Pass) -> None:
    if "forbidden" in p.event.step.command:
        p.report(pb.Finding(severity="block", message="That word is not for you."))


serve(Sentinel("watcher", run, on=["before_tool", "after_tool"]))
