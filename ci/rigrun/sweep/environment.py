"""What InferenceX's scripts and launchers are told about a row."""

from rigrun.errors import UserError
from rigrun.load.values import variable
from rigrun.sweep.rows import Row, is_multi_node

_SHARED = {
    "EXP_NAME": "exp-name",
    "MODEL": "model",
    "MODEL_PREFIX": "model-prefix",
    "IMAGE": "image",
    "FRAMEWORK": "framework",
    "PRECISION": "precision",
    "ISL": "isl",
    "OSL": "osl",
    "MAX_MODEL_LEN": "max-model-len",
    "SPEC_DECODING": "spec-decoding",
    "DISAGG": "disagg",
}
_SINGLE_NODE = {"TP": "tp", "EP_SIZE": "ep", "DP_ATTENTION": "dp-attn", "CONC": "conc", "RUN_EVAL": "run-eval"}
_WORKERS = {"NUM_WORKERS": "num-worker", "TP": "tp", "EP": "ep", "DP_ATTN": "dp-attn"}
SIDES = ("prefill", "decode")


def word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def concurrencies(row: Row) -> list[int]:
    return row["conc"] if is_multi_node(row) else [row["conc"]]


def environment(row: Row, node: str, hardware: str) -> dict[str, str]:
    """Without the site's own: HF_TOKEN, HF_HUB_CACHE and the port. Refuses a row that could give no result."""
    if min(concurrencies(row)) < 1:
        raise UserError(f"{row['exp-name']} cannot run at a concurrency of 0.")
    env = {name: word(row[key]) for name, key in _SHARED.items()}
    env |= {"RANDOM_RANGE_RATIO": "0.8", "RUNNER_NAME": node, "RESULT_FILENAME": result_name(row, node)}
    if not is_multi_node(row):
        if row["disagg"]:
            raise UserError(f"{row['exp-name']} is a single-node row, so it cannot have 'disagg: true'.")
        return env | {name: word(row[key]) for name, key in _SINGLE_NODE.items()} | {"RUNNER_TYPE": hardware}
    env |= {"CONC_LIST": " ".join(map(str, row["conc"])), "IS_MULTINODE": "true"}
    env |= {f"{side.upper()}_{name}": word(row[side][key]) for side in SIDES for name, key in _WORKERS.items()}
    return env | dict(_setting(text, row) for side in SIDES for text in row[side].get("additional-settings", ()))


def result_name(row: Row, node: str) -> str:
    """RESULT_FILENAME. It leaves out the model and the image, so give each row a folder of its own."""
    if is_multi_node(row):
        sides = ((side, row[side]) for side in SIDES)
        shape = "_".join(f"{s}-tp{w['tp']}-ep{w['ep']}-dp{word(w['dp-attn'])}-nw{w['num-worker']}" for s, w in sides)
    else:
        shape = f"tp{row['tp']}-ep{row['ep']}-dpa{word(row['dp-attn'])}"
    mode = f"disagg-{word(row['disagg'])}_spec-{row['spec-decoding']}"
    conc = "x".join(map(str, concurrencies(row)))
    return f"{row['exp-name']}_{row['precision']}_{row['framework']}_{shape}_{mode}_conc{conc}_{node}"


def _setting(text: str, row: Row) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    try:
        if not equals:
            raise ValueError("write it as NAME=value.")
        return variable(name), value
    except ValueError as error:
        raise UserError(f"the additional setting '{text}' of {row['exp-name']}: {error}") from None
