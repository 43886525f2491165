"""Puts a shortfin server under load: `load.py URL INPUT_TOKENS OUTPUT_TOKENS FOLDER CONCURRENCY...`.

It stands in for shortfin's offline benchmark, which crashes in 3.9.0, and writes its reports in that form.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from statistics import fmean, median
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

_DIRECT = build_opener(ProxyHandler({}))


def seconds_to_answer(request: Request) -> float:
    """The server queues no more than one batch and refuses the rest, so those wait here."""
    began = time.perf_counter()
    while True:
        try:
            with _DIRECT.open(request, timeout=600) as reply:
                if not json.load(reply)["responses"][0]["responses"][0]["text"]:
                    raise ValueError("the server's answer is empty")
            return time.perf_counter() - began
        except HTTPError as error:
            if error.code != HTTPStatus.SERVICE_UNAVAILABLE:
                raise
            time.sleep(0.25)


def measure(url: str, input_tokens: int, output_tokens: int, workers: int) -> dict[str, object]:
    body = {"text": "one " * input_tokens, "sampling_params": {"max_completion_tokens": output_tokens}}
    request = Request(f"{url}/generate", json.dumps(body).encode(), {"Content-Type": "application/json"})
    began = time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        latencies = list(pool.map(seconds_to_answer, [request] * workers))
    rate = workers / (time.perf_counter() - began)
    summary = {"mean": fmean(latencies), "min": min(latencies), "max": max(latencies), "median": median(latencies)}
    return {
        "benchmark_tasks": workers,
        "decode_steps": output_tokens,
        "input_token_length": input_tokens,
        "workers_offline": workers,
        "benchmark_results": [{"Requests per second": rate}, {"Latencies": summary}],
    }


if __name__ == "__main__":
    url, input_tokens, output_tokens, folder, *concurrencies = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for workers in concurrencies:
        report = json.dumps(measure(url, int(input_tokens), int(output_tokens), int(workers)))
        print(report, flush=True)
        Path(folder, f"{workers}.json").write_text(report)
