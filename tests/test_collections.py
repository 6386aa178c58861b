import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from reintegra import ReintegraError
from reintegra.batch import runner
from reintegra.batch.local import on_this_machine
from reintegra.batch.receipts import OutputFolder
from reintegra.batch.tasks import Outcome, Task
from reintegra.cli import app
from reintegra.samples import HERE

FILL = ("fill", "in", "mask.png", "--style", "smooth")
COMMAND = (sys.executable, "-m", "reintegra")


@pytest.fixture
def collection(tmp_path, monkeypatch, painting, hole):
    """Makes in/NAME for each name, beside mask.png, in the current folder."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Image.fromarray(hole).save("mask.png")

    def make(*names):
        for index, name in enumerate(names):
            Image.fromarray(painting[8 * index :][:96, :120]).save(f"in/{name}")

    return make


@pytest.fixture
def run(monkeypatch, capsys):
    """The command, with its tasks run in this process. Gives the rows of its JSON by the image's name."""
    monkeypatch.setattr(
        runner, "on_this_machine", lambda attempt, tasks, jobs: ((task, attempt(task, 1)) for task in tasks)
    )

    def command(*arguments, output="out"):
        capsys.readouterr()
        code = app([*arguments, "-o", output, "--json"], standalone_mode=False)
        printed = capsys.readouterr()
        rows = {Path(row["image"]).name: row for row in json.loads(printed.out)}
        assert bool(code) == any(row["status"] == "failed" for row in rows.values())
        command.errors = printed.err
        return rows

    return command


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@contextmanager
def started(*command, **options):
    with subprocess.Popen([*map(str, command)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_only_outputs_of_the_same_inputs_and_settings_count_as_done(collection, run, detail):
    names = ("same.png", "ציור.png", "retouched.png", "incomplete.png")
    collection(*names)
    rows = run(*FILL, "--report")
    assert set(statuses(rows).values()) == {"done"}
    assert rows["ציור.png"]["files"]["record"] == str(Path("out/ציור.png.record.json"))
    first = contents("out")

    Image.fromarray(detail).save("in/ציור.png")
    Image.fromarray(detail).save("out/retouched.png")
    Path("out/incomplete.png.mask.png").unlink()
    Image.fromarray(detail).save("in/foreign.png")
    Path("out/foreign.png.record.json").write_text("someone's notes")
    before = contents("out")
    rows = run(*FILL, "--report")
    assert (rows["same.png"]["status"], rows["incomplete.png"]["status"]) == ("skipped", "done")
    assert "other inputs or settings" in rows["ציור.png"]["error"]
    assert "changed since it was made" in rows["retouched.png"]["error"]
    assert "foreign.png.record.json: already exists" in rows["foreign.png"]["error"]
    assert "2 of 5 images done" in run.errors
    assert "3 failed (foreign.png, retouched.png, ציור.png)" in run.errors
    before["incomplete.png.mask.png"] = first["incomplete.png.mask.png"]
    assert contents("out") == before

    for change in (("--seed", "1"), ("--model", "pce"), ("--variants", "2")):
        assert set(statuses(run(*FILL, "--report", *change)).values()) == {"failed"}
    assert contents("out") == before

    assert set(statuses(run(*FILL, "--force")).values()) == {"done"}
    run(*FILL, output="fresh")
    assert contents("out") == contents("fresh")  # the reports of the outputs that were replaced are gone too
    assert set(statuses(run(*FILL, "--force")).values()) == {"skipped"}


def test_read_gives_each_photograph_the_folder_that_it_gets_alone(collection, run, capsys):
    photograph = Image.open(HERE / "fragment.jpg")
    for name in ("קטע.jpg", "קטע.png"):
        photograph.crop((0, 0, photograph.width, photograph.height // 2)).save(f"in/{name}")
    Path("in/bad.tif").write_bytes(b"no picture")
    rows = run("read", "in", "--rotate", "0")
    assert statuses(rows) == {"bad.tif": "failed", "קטע.jpg": "done", "קטע.png": "done"}
    app(["read", "in/קטע.png", "--rotate", "0", "-o", "alone"], standalone_mode=False)
    transcription = Path("alone/transcription.txt").read_text("utf-8").strip()
    assert transcription
    assert transcription in capsys.readouterr().out
    assert contents("out/קטע.png") == contents("alone")
    assert {path.name for path in Path("out").glob("[!.]*")} == {"קטע.jpg", "קטע.png"}
    assert run("read", "in", "--rotate", "0")["קטע.jpg"]["status"] == "skipped"
    Path("corpus.txt").write_text("שלום", "utf-8")
    assert "other inputs" in run("read", "in", "--rotate", "0", "--corpus", "corpus.txt")["קטע.jpg"]["error"]
    Path("alto").mkdir()
    assert "no files named קטע.xml" in run("read", "in", "--lines", "alto")["קטע.jpg"]["error"]


def test_a_changed_mask_is_noticed(collection, run, hole):
    collection("a.png")
    run(*FILL)
    Image.fromarray(np.roll(hole, 1, 0)).save("mask.png")
    assert "other inputs or settings" in run(*FILL)["a.png"]["error"]


def test_a_stop_between_any_two_renames_is_resumed_without_force(collection, run, monkeypatch):
    collection("a.png")
    run(*FILL, output="whole")
    whole, rename = contents("whole"), Path.replace
    for allowed in range(len(whole)):
        left = iter(range(allowed))

        def replace(path, target, left=left):
            if "scratch" not in target.parts and next(left, None) is None:
                raise SystemExit
            return rename(path, target)

        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(Path, "replace", replace)
            run(*FILL, output=f"out{allowed}")
        assert not Path(f"out{allowed}/a.png").exists()
        assert statuses(run(*FILL, output=f"out{allowed}")) == {"a.png": "done"}
        assert contents(f"out{allowed}") == whole


def test_force_replaces_neither_an_input_nor_another_images_output(collection, run):
    collection("a.jpg", "a.png", "a.jpg.tif", "a.png.mask.png")
    rows = run(*FILL, "--force")
    assert statuses(rows) == {"a.jpg": "done", "a.png": "done", "a.jpg.tif": "failed", "a.png.mask.png": "failed"}
    assert Image.open("out/a.png.mask.png").mode == "L"
    before = contents("out")
    rows = run("fill", "in", "out/a.png.mask.png", "--no-record", "--style", "smooth", "--force")
    assert "inputs are never overwritten" in rows["a.png"]["error"]
    assert contents("out")["a.png.mask.png"] == before["a.png.mask.png"]


def test_a_damaged_receipt_vouches_for_nothing(collection, run):
    collection("a.png")
    run("detect", "in")
    path = Path("out/.reintegra/a.png.json")
    receipt = json.loads(path.read_text())
    outside = receipt | {"files": {"../kept.png": receipt["files"]["a.png"]}}
    Path("kept.png").write_bytes(Path("out/a.png").read_bytes())
    for text in ("{", "[]", json.dumps(receipt | {"version": 2}), json.dumps(outside)):
        path.write_text(text)
        assert "already exists" in run("detect", "in")["a.png"]["error"]
    assert statuses(run("detect", "in", "--force")) == {"a.png": "done"}
    assert Path("kept.png").exists()


def test_a_full_disk_stops_the_run_and_loses_nothing(collection, run, monkeypatch):
    collection("a.png", "b.png", "c.png")
    extend, sync = ("extend", "in", "--by", "4", "--style", "smooth"), os.fsync

    def full(descriptor):
        if Path("out/a.png").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        rows = run(*extend)
    assert statuses(rows) == {"a.png": "done", "b.png": "failed"}
    assert rows["b.png"]["error"].startswith(str(Path("out/b.png")))
    assert "1 were not reached" in run.errors
    assert all("a.png" in name for name in contents("out"))
    assert statuses(run(*extend)) == {"a.png": "skipped", "b.png": "done", "c.png": "done"}


def test_bad_files_do_not_stop_a_run_but_a_bad_setting_does(collection, run):
    collection(*(f"{number}.png" for number in range(6)))
    assert len(run("fill", "in", "mask.png", "--style", "fresco")) == 3
    for number in range(4):
        Path(f"in/{number}.png").write_bytes(b"no picture")
    Image.new("L", (120, 96)).save("mask.png")
    assert list(statuses(run(*FILL)).values()) == ["failed"] * 4 + ["done"] * 2
    assert run.errors.count("mask.png: is empty") == 1


def test_two_runs_cannot_share_an_output_folder(collection, run):
    collection("a.png")
    with OutputFolder(Path("out"), force=False).opened(), pytest.raises(ReintegraError, match="another run"):
        run(*FILL)


def _die_on_some(task, threads):
    tried = task.inputs["image"]
    if task.name == "always" or (task.name == "once" and not tried.exists()):
        tried.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return Outcome("done")


def test_a_process_that_dies_takes_no_other_file_with_it(tmp_path):
    tasks = [Task({"image": tmp_path / name}, name) for name in ("once", "never", "always")]
    outcomes = {task.name: outcome.status for task, outcome in on_this_machine(_die_on_some, tasks, 2)}
    assert outcomes == {"once": "done", "never": "done", "always": "failed"}


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_a_killed_run_leaves_no_process_and_is_resumed(collection, run, how):
    collection(*(f"{number:02}.png" for number in range(24)))
    Path("in/07.png").unlink()  # its paint looks like a rim of damage, and the run must have nothing to warn of
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with started(*COMMAND, *FILL, "-o", "out", "--jobs", 2, **pipes) as command:
        first = Path(command.stdout.readline().partition(":")[0]).name
        workers = psutil.Process(command.pid).children()
        command.kill() if how == "kill" else os.killpg(command.pid, signal.SIGINT)
        printed, errors = command.communicate()
    assert len(workers) >= 2
    wait_for(lambda: all(map(is_gone, workers)))
    if how == "ctrl-c":
        assert (command.returncode, errors) == (130, "")
        assert "were not reached" in printed
    resumed = statuses(run(*FILL))
    assert resumed[first] == "skipped"
    assert set(resumed.values()) == {"skipped", "done"}
    run(*FILL, output="unbroken")
    assert contents("out") == contents("unbroken")


def test_a_cluster_that_loses_a_worker_gives_the_files_of_a_local_run(collection, run, tmp_path):
    from distributed import Client

    collection("a.jpg", "a.png", "ציור.tif", *(f"{number:02}.png" for number in range(13)))
    Path("in/bad.png").write_bytes(b"no picture")
    fill, elsewhere = ("fill", "in", "mask.png"), tmp_path / "elsewhere"
    local = statuses(run(*fill, output="local"))
    elsewhere.mkdir()
    dask, found = (sys.executable, "-m", "dask"), elsewhere / "scheduler.json"
    loopback = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        found,
    )
    worker = (*dask, "worker", *loopback, "--nthreads", 1, "--no-nanny", "--local-directory", elsewhere)
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", *loopback, "--port", 0, cwd=elsewhere))
        victim, _ = (stack.enter_context(started(*worker, "--name", name, cwd=elsewhere)) for name in "AB")
        wait_for(found.exists)
        client = stack.enter_context(Client(scheduler_file=found, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        address = next(key for key, each in client.scheduler_info()["workers"].items() if each["name"] == "A")
        arguments = (*fill, "-o", "out", "--json", "--scheduler", client.scheduler.address)
        command = stack.enter_context(started(*COMMAND, *arguments, stdout=subprocess.PIPE))
        wait_for(lambda: client.processing()[address])
        victim.send_signal(signal.SIGSTOP)
        assert client.processing()[address]  # it dies with work in hand
        assert not [each for each in psutil.Process(command.pid).net_connections() if each.status == "LISTEN"]
        victim.kill()
        rows = json.loads(command.communicate(timeout=120)[0])
    assert command.returncode == 1
    assert {Path(row["image"]).name: row["status"] for row in rows} == local
    assert list(local.values()).count("done") == 16
    assert contents("out") == contents("local")


def test_a_scheduler_needs_the_extra_an_address_and_a_folder(collection, run):
    collection("a.png")
    script = "import sys; sys.modules.update(distributed=None); from reintegra.cli import main; main()"
    command = [sys.executable, "-c", script, *FILL, "-o", "out", "--scheduler", "tcp://127.0.0.1:1"]
    assert 'pip install "reintegra[cluster]"' in subprocess.run(command, capture_output=True, text=True).stderr
    for source, address, cause in (
        ("in", "", "expected an address"),
        ("in", "nonsense://127.0.0.1", "unknown address scheme"),
        ("in/a.png", "any", "is for a folder"),
    ):
        with pytest.raises(ReintegraError, match=cause):
            run("detect", source, "--scheduler", address)
    assert not Path("out").exists()
