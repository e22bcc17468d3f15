"""Caps, and names that must stay text."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from irguard.drift.model import DriftReport, EntryDrift, Group, Shift, Verdict
from irguard.findings import Finding, Kind
from irguard.model import EntryId
from irguard.render.drift import markdown, page, terminal
from irguard.render.drift.limits import braced
from tests.report.drifting import HOSTILE
from tests.report.readers import seen_in_a_browser
from tests.report.samples import kernel, sections, unrolled

NASTY = "``` <b>x<b> `|` [a](b) **c** \x1b[31m\n# d"


def report_of(names, diff):
    ids = [EntryId(name, "config", "gfx942", "flavor") for name in names]
    shifts = (Shift(names[0], "spills", 0, 44),)
    entries = [EntryDrift(ids[0], Verdict.ERROR, findings=(Finding(Kind.ERROR, names[0], names[0], 1),))]
    entries += [EntryDrift(entry, Verdict.CHANGED, note=names[0], shifts=shifts) for entry in ids[1:]]
    return DriftReport(names[0], "now", tuple(entries), (), tuple(Group((entry,), diff) for entry in ids[1:]))


def test_names_and_ir_stay_text_in_markdown_and_the_terminal():
    diff = sections(kernel(""), kernel('  call void asm "``` <b>x<b>", ""()'))
    report = report_of([NASTY, NASTY + "2"], diff)
    rendered = MarkdownIt("commonmark").enable("table").render(markdown.render(report))
    assert not re.search(r"<(a|b|h1|em|script)\b", rendered)
    assert rendered.count("<strong>") == 1
    assert rendered.count(html.escape("``` <b>x<b> `|` [a](b) **c** \\x1b[31m\\n# d")) >= 6
    assert "\x1b" not in terminal.render(report).plain


@pytest.mark.parametrize(("entries", "name"), [(3000, "suite"), (300, "名" * 5000)], ids=["many", "long"])
def test_markdown_fits_in_a_github_comment_and_says_what_it_left_out(entries, name):
    diff = sections(unrolled(200), unrolled(200, scaled=set(range(200))), fold=False)
    text = markdown.render(report_of([f"{name}{number}" for number in range(entries)], diff))
    assert 2000 < len(text.encode()) <= 65_536
    assert "more changes, not shown" in text and "more edits are not shown" in text
    assert text.count("```") % 2 == 0


def test_a_long_line_is_cut_around_its_change():
    old, new = (kernel(f"  store <400 x i32> <{'i32 0, ' * 300}i32 {n}{', i32 0' * 99}>, ptr %0") for n in (111, 222))
    report = report_of(["a", "b"], sections(old, new))
    text = terminal.render(report).plain
    assert re.search(r"^-  store .*….*111.*…\n\+  store .*….*222.*…$", text, re.M)
    assert max(map(len, text.splitlines())) < 160 and "long lines are cut" in text
    assert '<span class="number mark">222</span>' in page.render(report)


def test_braces_stand_for_exactly_the_entries_given():
    ids = [EntryId("s", config, arch, flavor) for config in "ab" for arch in "xy" for flavor in "12"][:-1]
    assert braced(ids, terminal.LIMITS) == ["s/a/{x,y}/{1,2}", "s/b/x/{1,2}", "s/b/y/1"]


PROBE = """<script>
const visible = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
function after(name, value) {
  form.reset();
  const input = form.elements[name];
  input[input.type === "checkbox" ? "checked" : "value"] = value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  const entries = visible("#entries tbody td:first-child").map((cell) => cell.textContent);
  return { entries, changes: visible(".change").length, dots: visible("circle").length };
}
const seen = { hurt: after("hurt", true), arch: after("arch", "gfx950"), search: after("search", "FASTMATH") };
seen.verdict = after("verdict", "launcher or options only");
seen.all = after("search", "");
const [left, right] = document.querySelector(".removed + .added").parentNode.children;
seen.sideBySide = left.offsetTop === right.offsetTop && left.offsetLeft < right.offsetLeft;
seen.marked = right.querySelector(".mark").textContent;
seen.highlighted = getComputedStyle(right.querySelector(".keyword")).color !== getComputedStyle(right).color;
seen.asm = document.body.innerText.includes("<\\/script>");
seen.foreign = document.querySelectorAll("img, b, link, [src], [href]").length + document.scripts.length - 2;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
document.title = JSON.stringify(seen);
</script>"""


@pytest.mark.slow
def test_the_page_in_a_browser(drifted, tmp_path):
    seen = seen_in_a_browser(drifted.irguard("diff", "--format", "html", "--isa").out + PROBE, tmp_path)

    def suites(name):
        return {entry.partition("/")[0] for entry in seen[name]["entries"]}

    assert len(seen["all"]["entries"]) == 15 and seen["all"]["dots"] > seen["search"]["dots"] > 0
    assert (seen["arch"]["entries"], seen["arch"]["changes"]) == ([f"helper/{HOSTILE}/gfx950/installed"], 1)
    assert (suites("search"), suites("verdict")) == ({"fastmath"}, {"grid", "idle_option"})
    assert "spilling" in suites("hurt") and "slimming" not in suites("hurt")
    assert (seen["sideBySide"], seen["highlighted"], seen["marked"]) == (True, True, "3.000000e+00")
    assert (seen["asm"], seen["foreign"], seen["overflows"]) == (True, 0, False)
