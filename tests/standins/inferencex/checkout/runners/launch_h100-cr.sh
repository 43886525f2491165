#!/bin/bash
[[ $SPEC_DECODING != mtp ]] || suffix=_mtp
docker rm -f bmk-server
docker run --rm -w /workspace/ --entrypoint=/bin/bash "$IMAGE" \
  "benchmarks/single_node/$SCENARIO_SUBDIR${EXP_NAME%%_*}_${PRECISION}_h100$suffix.sh"
