"""Have real Rasa validate and train a ported project, then hold one conversation with it twice:
on Rasa's own model, and with `slu-port serve` as its NLU server. All of it runs on loopback.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import yaml

HOST = "127.0.0.1"
START_SECONDS = 600
MIN_RIGHT_SHARE = 0.7
ENVIRONMENT = os.environ | {"RASA_TELEMETRY_ENABLED": "false", "TF_CPP_MIN_LOG_LEVEL": "3"}


class Actions(BaseHTTPRequestHandler):
    """Stands in for the project's action server. It opens a session, and does nothing else."""

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        opening = [{"event": "session_started"}, {"event": "action", "name": "action_listen"}]
        events = opening if call["next_action"] == "action_session_start" else []
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"events": events, "responses": []}).encode())

    def log_message(self, *_: object) -> None:
        pass


def shorten_training(config: Path, epochs: int) -> None:
    """Duckling and spaCy need a server and a download, which a check can do without."""
    settings = yaml.safe_load(config.read_text())
    pipeline = settings["pipeline"]
    settings["pipeline"] = [c for c in pipeline if not re.search("Duckling|Spacy", c["name"])]
    for component in (*settings["pipeline"], *settings["policies"]):
        if "epochs" in component:
            is_policy = component["name"].endswith("Policy")
            component["epochs"] = min(component["epochs"], 2 if is_policy else epochs)
            component["random_seed"] = 1
        if component["name"] == "FallbackClassifier":  # after few epochs, no intent is very likely
            component |= {"threshold": 0.1, "ambiguity_threshold": 0}
    config.write_text(yaml.safe_dump(settings))


def responses(project: Path) -> set[tuple[str, str]]:
    """The name of each variation of a response, and a pattern in which a slot has any value."""
    paths = (*project.glob("domain*.yml"), *project.glob("d*/**/*.yml"))
    files = (yaml.safe_load(path.read_text()) or {} for path in paths)
    return {
        (name, ".*".join(map(re.escape, re.split(r"\{[^{}]*\}", variation["text"].strip()))))
        for file in files
        for name, variations in file.get("responses", {}).items()
        for variation in variations
        if "text" in variation
    }


@contextmanager
def running(command: Sequence[object], folder: Path) -> Iterator[str]:
    """A server on a free port, by its address."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    words, log = [*map(str, command), "--port", str(port)], folder / f"{port}.log"
    place: dict[str, Any] = {"cwd": folder, "env": ENVIRONMENT, "stderr": subprocess.STDOUT}
    with log.open("w") as output, subprocess.Popen(words, stdout=output, **place) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_up(f"http://{HOST}:{port}/"):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{' '.join(words)} did not start:\n{log.read_text()}")
                time.sleep(1)
            yield f"http://{HOST}:{port}"
        finally:
            server.terminate()


def fetch(url: str, body: object = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    request = Request(url, data, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
        return reply.read()


def is_up(url: str) -> bool:
    try:
        fetch(url)
    except OSError:
        return False
    return True


def converse(url: str, turns: Sequence[Sequence[str]], ported: set[tuple[str, str]]) -> bool:
    """Print the conversation. Every answer must be the project's own, and most the right one."""
    right, is_ported = 0, True
    for said, expected in turns:
        replies = json.loads(fetch(f"{url}/webhooks/rest/webhook", {"message": said}))
        texts = [reply["text"].strip() for reply in replies if "text" in reply]
        names = [{name for name, form in ported if re.fullmatch(form, text)} for text in texts]
        is_right = any(expected in each for each in names)
        right, is_ported = right + is_right, is_ported and all(names)
        print(f"> {said}", *texts, *([] if is_right else [f"(expected {expected})"]), sep="\n  ")
    language = "All answers" if is_ported else "NOT all answers"
    print(f"{right} of {len(turns)} turns are right. {language} are the ported project's.")
    return is_ported and right >= MIN_RIGHT_SHARE * len(turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=Path, help="the folder that `slu-port port` wrote")
    parser.add_argument("conversation", type=Path, help="lines of words, a tab, and a response")
    parser.add_argument("--rasa", type=Path, required=True, help="the rasa command")
    parser.add_argument("--epochs", type=int, default=40)
    given = parser.parse_args()
    lines = given.conversation.read_text().splitlines()
    turns = [line.split("\t") for line in lines if line and not line.startswith("#")]
    rasa, model = given.rasa.absolute(), (given.port / "model").absolute()

    actions = ThreadingHTTPServer((HOST, 0), Actions)
    threading.Thread(target=actions.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        # Rasa writes into the project that it trains.
        project = shutil.copytree(given.port / "project", Path(scratch, "project"))
        subprocess.run([rasa, "data", "validate"], cwd=project, env=ENVIRONMENT, check=True)
        shorten_training(project / "config.yml", given.epochs)
        subprocess.run([rasa, "train", "--quiet"], cwd=project, env=ENVIRONMENT, check=True)

        ported, passed = responses(project), True
        with running([sys.executable, "-m", "slu_port", "serve", model], project) as ours:
            for title, nlu in (
                ("Rasa's own model", {}),
                ("slu-port as NLU", {"nlu": {"url": ours}}),
            ):
                endpoints = {"action_endpoint": {"url": f"http://{HOST}:{actions.server_port}/"}}
                (project / "endpoints.yml").write_text(yaml.safe_dump(endpoints | nlu))
                with running([rasa, "run", "--interface", HOST], project) as url:
                    print(f"\n{title}", flush=True)
                    passed &= converse(url, turns, ported)
    sys.exit(0 if passed else "A conversation went wrong; see above.")


if __name__ == "__main__":
    main()
