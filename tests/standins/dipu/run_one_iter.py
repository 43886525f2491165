"""Takes the arguments of upstream's driver, and logs in its format. The first model that fails ends it."""

import logging
import subprocess
import sys
from pathlib import Path

BASELINES = Path("/mnt/cache/share/parrotsci/github/model_baseline_data")
assert BASELINES.is_relative_to(Path.cwd()), "the suite must point the driver at baselines of its own"

logging.basicConfig(level=logging.INFO, format="%(asctime)s - %(levelname)s: %(message)s")
device, name, gres, partition, group = sys.argv[1:]
models = {"traditional": ["resnet.py", "yolo.py"], "llm": ["llama_infer.py"]}[group]
srun = [] if device == "ascend" else ["srun", f"--job-name={name}", f"--partition={partition}", f"--gres={gres}"]
TRAIN = """
record "${1##*/}" "${@:2}"
ls -A baselines huggingface >"$JOB_DIR/found"
has_fault hang && exec sleep 100
python -c 'import torch_dipu; torch_dipu.call("used_by_models")' && ! has_fault "${1##*/}"
"""

Path("one_iter_data").mkdir()
(BASELINES / group).mkdir(parents=True)
logging.info("model nums: %d, chosen model num: %d", len(models), len(models))
for model in models:
    logging.info("model:%s", model)
    Path("child_0_log.txt").write_text(model)
    if subprocess.call([*srun, "bash", "-c", TRAIN, "train", f"configs/{model}", *sys.argv[1:]]):
        logging.error("Error: the command [train configs/%s] failed", model)
        sys.exit(1)
    logging.info("The running time of %s :0 hours 1 mins 5 secs", model)
