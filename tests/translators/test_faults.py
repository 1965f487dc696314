"""Apertium's programs are played by shell scripts here."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from slu_port.core.errors import TranslatorError
from slu_port.translators.apertium import programs
from slu_port.translators.registry import open_translator

pytestmark = pytest.mark.skipif(not shutil.which("apertium"), reason="needs Apertium")
TEXT = "Deux nuits"  # with a capital, so that the analyser is not asked about casing


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Makes a script the only stage of the mode fr-es; it leaves its process id in `pid`."""
    (tmp_path / "modes").mkdir()
    script = tmp_path / "stage"
    (tmp_path / "modes/fr-es.mode").write_text(f"{script}\n")
    monkeypatch.setenv("APERTIUM_DATADIR", str(tmp_path))

    def install(command):
        script.write_text(f"#!/bin/sh\necho $$ > {tmp_path}/pid\n{command}\n")
        script.chmod(0o755)
        return open_translator("apertium:fr-es", "fr", "es")

    return install


def is_running(pid_file):
    status = Path(f"/proc/{int(pid_file.read_text())}/status")
    return status.exists() and "zombie" not in status.read_text()


def wait_for(condition):
    while not condition():
        time.sleep(0.01)


def test_a_stage_that_hangs_is_stopped(stage, tmp_path, monkeypatch):
    translator = stage("exec sleep 600")
    monkeypatch.setattr(programs, "PATIENCE_SECONDS", 0.5)
    with pytest.raises(TranslatorError, match="hung"):
        translator.translate([TEXT])
    assert not is_running(tmp_path / "pid")


@pytest.mark.parametrize(
    ("command", "message"),
    [("echo no memory >&2; kill -9 $$", "died .* no memory"), ("printf Dos", "stopped before")],
)
def test_a_stage_that_dies_is_an_error_and_a_rerun_succeeds(stage, tmp_path, command, message):
    broken = tmp_path / "broken"
    broken.touch()
    translator = stage(f"if [ -e {broken} ]; then {command}; else sed s/Deux/Dos/; fi")
    with pytest.raises(TranslatorError, match=message):
        translator.translate([TEXT])
    broken.unlink()
    assert translator.translate([TEXT]) == ["Dos nuits"]


def test_an_upgraded_pair_meets_no_stale_translation(stage):
    assert stage("sed s/Deux/Dos/").translate([TEXT]) == ["Dos nuits"]
    assert stage("sed s/nuits/noches/").translate([TEXT]) == ["Deux noches"]


def test_ctrl_c_leaves_no_process_even_of_another_thread(stage, tmp_path):
    stage("exec sleep 600")
    program = f"""
import signal
from slu_port.translators.registry import open_translator
from slu_port.core.threads import map_in_threads
signal.signal(signal.SIGINT, signal.default_int_handler)
list(map_in_threads(open_translator("apertium:fr-es", "fr", "es").translate, [[{TEXT!r}]] * 2, 2))
"""
    pid_file = tmp_path / "pid"
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: run.poll() or (pid_file.exists() and pid_file.read_text()))
        os.kill(run.pid, signal.SIGINT)
    assert run.returncode == -signal.SIGINT
    assert not is_running(pid_file)


def test_a_text_that_translates_to_nothing_starts_no_program_on_a_rerun(stage, tmp_path):
    translator = stage(f"sed 's/{TEXT}//'")
    assert translator.translate([TEXT]) == [None]
    (tmp_path / "pid").unlink()
    assert translator.translate([TEXT]) == [None]
    assert not (tmp_path / "pid").exists()
