import sys
import threading

from w2v._system.progress import open_display


def test_false_is_silent(capsys):
    with open_display(False) as display:
        display.phase("training", 10)
        display.update(5, 0.5)
    assert capsys.readouterr() == ("", "")


def test_a_log_gets_a_line_now_and_then_and_one_at_the_end(capsys, monkeypatch):
    now = 0
    monkeypatch.setattr("tqdm.std.time", lambda: now)
    with open_display(True) as display:
        display.phase("training", 16_000)
        for now in range(1, 17):
            display.update(now * 1000, 1 / now)
    assert capsys.readouterr() == (
        "",
        "training: 62%, 10.0k words, 1.00k words/s, loss 0.1000, 00:10, 00:06 left\n"
        "training: 100%, 16.0k words, 1.00k words/s, loss 0.0625, 00:16, 00:00 left\n",
    )


def test_a_terminal_gets_a_bar_and_no_thread_is_left(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    threads = threading.active_count()
    with open_display(True) as display:
        display.phase("counting", None)
        display.update(1500, None)
        display.phase("training", 100)
        display.update(120, 0.25)
    shown = capsys.readouterr().err
    for part in ("counting", "1.50k words", "100%|", "words/s", "loss 0.2500", "left"):
        assert part in shown
    assert threading.active_count() == threads
