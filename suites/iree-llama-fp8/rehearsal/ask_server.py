"""Checks that the server on $PORT gives eager torch's answers. With --health, only that it is up."""

import json
import os
import sys
from http.client import HTTPConnection
from pathlib import Path


def request(method: str, path: str, body: str | None = None) -> bytes:
    connection = HTTPConnection("127.0.0.1", int(os.environ["PORT"]), timeout=60)
    connection.request(method, path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status != 200:
        sys.exit(f"{path} answered {response.status}: {response.read()!r}")
    return response.read()


def count_equal_answers() -> int:
    equal = 0
    for prompt, expected in json.loads(Path("eager_answers.json").read_text()).items():
        body = {"text": prompt, "sampling_params": {"max_completion_tokens": len(expected)}}
        answer = json.loads(request("POST", "/generate", json.dumps(body)))["responses"][0]["responses"][0]["text"]
        equal += answer == expected
        print(f"{prompt!r}: shortfin {answer!a}, torch {expected!a}")
    return equal


if sys.argv[1:] == ["--health"]:
    request("GET", "/health")
else:
    Path(os.environ["JOB_DIR"], "metrics.json").write_text(json.dumps({"equal_answers": count_equal_answers()}))
