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
    config.write_text(yaml.safe_dump(settings))


def responses(project: Path, name: str) -> list[str]:
    """A pattern for each variation of a response, in which a slot may have any value."""
    paths = (*project.glob("domain*.yml"), *project.glob("d*/**/*.yml"))
    files = (yaml.safe_load(path.read_text()) or {} for path in paths)
    texts = [each["text"] for file in files for each in file.get("responses", {}).get(name, ())]
    return [".*".join(map(re.escape, re.split(r"\{[^{}]*\}", text.strip()))) for text in texts]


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


def converse(url: str, turns: Sequence[Sequence[str]], source: Path, ported: Path) -> int:
    """Print the conversation, and count the turns that lack their response in the new language."""
    wrong = 0
    for said, name in turns:
        replies = json.loads(fetch(f"{url}/webhooks/rest/webhook", {"message": said}))
        texts = [reply["text"].strip() for reply in replies if "text" in reply]
        new = set(responses(ported, name)) - set(responses(source, name))
        is_right = any(re.fullmatch(pattern, text) for pattern in new for text in texts)
        wrong += not is_right
        print(f"> {said}", *texts, *([] if is_right else [f"WRONG: not {name}"]), sep="\n  ")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the project in its old language")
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

        wrong = 0
        with running([sys.executable, "-m", "slu_port", "serve", model], project) as ours:
            for title, nlu in (
                ("Rasa's own model", {}),
                ("slu-port as NLU", {"nlu": {"url": ours}}),
            ):
                endpoints = {"action_endpoint": {"url": f"http://{HOST}:{actions.server_port}/"}}
                (project / "endpoints.yml").write_text(yaml.safe_dump(endpoints | nlu))
                with running([rasa, "run", "--interface", HOST], project) as url:
                    print(f"\n{title}", flush=True)
                    wrong += converse(url, turns, given.source, project)
    sys.exit(f"{wrong} turns got the wrong response" if wrong else 0)


if __name__ == "__main__":
    main()
