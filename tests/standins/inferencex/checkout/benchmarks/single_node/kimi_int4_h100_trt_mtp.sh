#!/bin/bash
exec bash benchmarks/single_node/kimi_int4_mi300x.sh
