"""The report of `ecga tune`, as one HTML page that needs no other file."""

import shlex

from jinja2 import Environment, PackageLoader, StrictUndefined

from ecga._core import __version__
from ecga._tuning.command import Command
from ecga._tuning.summary import Summary
from ecga.optimizer import Optimizer
from ecga.result import Result


def render(optimizer: Optimizer, command: Command, result: Result) -> str:
    loader = PackageLoader("ecga._tuning", ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters["shell"] = shlex.join
    summary = Summary.of(result, optimizer.direction, command)
    context = {"version": __version__, "command": command, "summary": summary, "space": optimizer.space}
    return templates.get_template("report.html.jinja").render(context)
