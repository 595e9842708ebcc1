"""Render a verdict as JUnit XML, with one test case for each finding."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from corpus_forge.gating.verdict import Gate
from corpus_forge.report.cell_formats import replace_unprintable
from corpus_forge.util.product_outputs import read_file_head

_HEAD_PATTERN = re.compile(
    rb'<\?xml [^>]*>\s*<testsuites [^>]*>\s*<testsuite [^>]*name="forge gate '
)


def render_gate_junit(gate: Gate) -> str:
    """Return the XML. A finding that did not pass is a failure, since CI shows a skip as green."""
    counts = {"tests": str(len(gate.checks)), "failures": str(len(gate.reasons)), "errors": "0"}
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name=f"forge gate {gate.corpus}")
    values = {
        "verdict": gate.verdict,
        "summary": gate.summary,
        "claim": gate.claim,
        "digest": gate.digest,
        "repeats": gate.new.repeats,
        "agent": gate.new.agent,
        "sampling": gate.new.sampling,
        "judge": gate.new.judge,
        "new_run": gate.new.run,
        "old_run": gate.old and gate.old.run,
        "allowances": " ".join(gate.allowances),
    }
    properties = SubElement(suite, "properties")
    for name, value in values.items():
        if value:
            SubElement(properties, "property", name=name, value=replace_unprintable(value))
    for finding in gate.checks:
        text = replace_unprintable(finding.text)
        case = SubElement(
            suite, "testcase", classname=f"forge.{finding.check}", name=finding.subject
        )
        if finding.status == "pass":
            SubElement(case, "system-out").text = text
        else:
            # GitLab shows the body of a failure and not its `message`.
            failure = SubElement(case, "failure", type=finding.status, message=text)
            failure.text = f"{text}\n{replace_unprintable(finding.remedy or '')}"
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def is_gate_junit(path: Path) -> bool:
    """Return whether `path` is an earlier output of `render_gate_junit`."""
    return bool(_HEAD_PATTERN.match(read_file_head(path)))
