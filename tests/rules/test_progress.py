"""What a long run says while it runs, and when it is cut short."""

import time

from irguard.render import progress


def test_failures_are_shown_at_once_and_the_account_has_what_finished(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.001)
    shown, said = progress.Lines(), ""
    with shown.task("running", 4) as task:
        for subject in ("good", "bad\x1b", "slow"):
            task.start(subject)
        task.finish("good", None)
        task.finish("bad\x1b", "race: store to `out`")
        while "running: 2 of 4; now slow" not in said:
            said += capsys.readouterr().err
            time.sleep(0.001)
    assert "bad\\x1b: race: store to `out`\n" in said
    assert shown.account() == [
        "running: 2 of 4 finished",
        "  bad\\x1b: race: store to `out`",
        "  good: done",
        "  slow: cut short",
    ]
