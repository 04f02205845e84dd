"""What only a process of its own can show: imports, pipes, signals, a full disk, a terminal."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from eigenlens.cli import terminal
from eigenlens.engine.threads import thread_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and signals")

COMMAND = [sys.executable, "-m", "eigenlens"]
# Stops once the first scores are on disk, and says so.
PAUSING = """
import sys, time
from eigenlens.cli import main
from eigenlens.tables import TableWriter
write = TableWriter.write
def pause(*given):
    write(*given)
    print("paused", flush=True)
    # Short naps: a signal that lands just before one long sleep would wait for its end.
    for _ in range(2000):
        time.sleep(0.05)
TableWriter.write = pause
sys.exit(main())
"""
# Ctrl-C lands between the start of a pool's thread and the pool's note of it.
STARTING = """
import sys, threading
from eigenlens.cli import main
start = threading.Thread.start
def interrupted(thread):
    start(thread)
    raise KeyboardInterrupt
threading.Thread.start = interrupted
sys.exit(main())
"""


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run(arguments, timeout=120, **options)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_plain_fit_imports_nothing_heavy(cli, options):
    result = run(sys.executable, "-X", "importtime", "-m", "eigenlens", "fit", "iris.csv", *options)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "polars" in imported
    heavy = {
        "scipy",
        "sklearn",
        "matplotlib",
        "plotly",
        "rich",
        "pandas",
        "pyarrow",
        "dask",
        "jinja2",
    }
    assert not imported & heavy


def test_standard_input_can_be_scored_too(cli):
    text = Path("iris.csv").read_text()
    result = run(*COMMAND, "fit", "-", "--json", "--scores", "s.csv", input=text)
    assert (
        json.loads(result.stdout)["eigenvalues"]
        == cli("fit", "iris.csv", "--json").json["eigenvalues"]
    )
    assert pl.read_csv("s.csv").height == 150


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing_behind(cli, number):
    Path("s.csv").write_text("earlier results")
    arguments = ["fit", "iris.csv", "--scores", "s.csv", "--model", "m.npz", "--plots", "p"]
    with subprocess.Popen(
        [sys.executable, "-c", PAUSING, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "paused\n"
        process.send_signal(number)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 128 + number
    assert sorted(path.name for path in Path().iterdir()) == ["iris.csv", "s.csv"]
    assert Path("s.csv").read_text() == "earlier results"


@pytest.mark.skipif(thread_count() == 1, reason="no thread is started")
def test_an_interruption_as_a_thread_starts_ends_the_process(cli):
    np.save("d.npy", np.random.default_rng(0).normal(size=(300_000, 8)))
    # A Dask cluster in an earlier test leaves a limit of one thread in the environment.
    free = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    assert run(sys.executable, "-c", STARTING, "fit", "d.npy", env=free).returncode == 130


@pytest.mark.parametrize("arguments", [["fit", "iris.csv"], ["transform", "m.npz", "iris.csv"]])
def test_a_closed_pipe_is_silent_and_a_full_one_explained(cli, arguments):
    cli("fit", "iris.csv", "--model", "m.npz")
    reading, writing = os.pipe()
    os.close(reading)
    assert run(*COMMAND, *arguments, stdout=writing).stderr == ""
    os.close(writing)
    with Path("/dev/full").open("w") as full:
        result = run(*COMMAND, *arguments, stdout=full)
    assert result.returncode == 2
    assert result.stderr.splitlines() == [
        "error: cannot write to standard output: No space left on device.",
        "Send it elsewhere.",
    ]


def test_a_full_disk_leaves_no_file(cli):
    import resource

    np.save("d.npy", np.random.default_rng(0).normal(size=(5000, 3)))
    arguments = ["fit", "d.npy", "--loadings", "l.csv", "--scores", "s.csv"]
    limit = (resource.RLIMIT_FSIZE, (50_000, 50_000))
    result = run(
        sys.executable,
        "-B",
        *COMMAND[1:],
        *arguments,
        preexec_fn=lambda: resource.setrlimit(*limit),
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: cannot write")
    assert sorted(path.name for path in Path().iterdir()) == ["d.npy", "iris.csv"]


def test_no_room_for_a_copy_of_standard_input_names_the_folder(cli):
    import resource

    limit = (resource.RLIMIT_FSIZE, (1000, 1000))
    command, text = [sys.executable, "-B", *COMMAND[1:], "fit", "-"], Path("iris.csv").read_text()
    result = run(*command, input=text, preexec_fn=lambda: resource.setrlimit(*limit))
    assert result.returncode == 2
    assert "TMPDIR" in result.stderr


def test_timestamps_may_have_any_offset(cli):
    times = pd.date_range("2024-01-01 09:15+05:30", periods=150, freq="h")
    pd.read_csv("iris.csv").assign(time=times).to_parquet("d.parquet")
    result = run(*COMMAND, "fit", "d.parquet", "--json", "--scores", "s.csv")
    expected = cli("fit", "iris.csv", "--json").json["eigenvalues"]
    assert json.loads(result.stdout)["eigenvalues"] == pytest.approx(expected, rel=1e-12)


def test_a_terminal_that_lacks_a_character_still_gets_the_summary(cli):
    pl.read_csv("iris.csv").rename({"sepal_length": "größe"}).write_csv("d.csv")
    result = run(*COMMAND, "fit", "d.csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert r"gr\xf6\xdfe" in result.stdout


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, on_terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    with terminal.ProgressBar() as progress:
        progress("Reading [bold].csv", 0.4)
        if on_terminal:
            progress._timer.join()
    out, err = capsys.readouterr()
    assert out == ""
    assert ("Reading [bold].csv" in err and "40%" in err) if on_terminal else err == ""
