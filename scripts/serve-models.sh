#!/usr/bin/env bash
# Serve three small instruction-tuned models on the CPU until interrupted:
#
#   smollm2-135m-instruct  http://127.0.0.1:8081/v1
#   smollm2-360m-instruct  http://127.0.0.1:8082/v1
#   smollm2-1.7b-instruct  http://127.0.0.1:8083/v1
#
# Needs micromamba and python3. The first run installs llama.cpp, downloads the
# weights from Hugging Face and converts them, which takes 8 GB of disk and 7 GB
# of memory; later runs need no network.
# Programs, weights and logs go in $FORKLAB_MODEL_CACHE (default
# ~/.cache/forklab/models). Arguments are passed on to each llama-server.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
cache=${FORKLAB_MODEL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/forklab/models}
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
server=$cache/llama/bin/llama-server
pids=()

prepare() {
	local model=$cache/smollm2-$1-instruct repository=HuggingFaceTB/$2
	[[ -f $model.gguf ]] && return
	python3 -m venv "$cache/venv"
	"$cache/venv/bin/pip" install -q --disable-pip-version-check gguf huggingface_hub numpy safetensors
	"$cache/venv/bin/hf" download "$repository" \
		config.json model.safetensors tokenizer.json tokenizer_config.json --local-dir "$model"
	"$cache/venv/bin/python" "$scripts/smollm2_to_gguf.py" "$model" "$model.gguf"
}

serve() {
	local name=smollm2-$1-instruct port=$2 context=$3
	shift 3
	# The context is split between the two slots.
	"$server" --model "$cache/$name.gguf" --alias "$name" --host 127.0.0.1 --port "$port" \
		--jinja --chat-template-file "$scripts/smollm2-tools.jinja" \
		--ctx-size "$context" --parallel 2 --cache-ram 1024 --threads 2 --poll 0 \
		"$@" >"$cache/$name.log" 2>&1 &
	pids+=($!)
	echo "starting $name on http://127.0.0.1:$port/v1 (log: $cache/$name.log)"
}

# llama-server can linger after SIGTERM, so it gets five seconds.
stop() {
	kill "${pids[@]}" 2>/dev/null || true
	for _ in 1 2 3 4 5; do
		[[ -n $(jobs -rp) ]] || return 0
		sleep 1
	done
	for pid in $(jobs -rp); do
		kill -KILL "$pid" 2>/dev/null || true
	done
	wait
}

if [[ ! -x $server ]]; then
	micromamba create -y -q -p "$cache/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*'
fi
prepare 135m SmolLM2-135M-Instruct
prepare 360m SmolLM2-360M-Instruct
prepare 1.7b SmolLM2-1.7B-Instruct

# OpenMP threads otherwise spin, which starves the other servers on a small machine.
export OMP_WAIT_POLICY=${OMP_WAIT_POLICY:-passive}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
serve 135m 8081 16384 "$@"
serve 360m 8082 16384 "$@"
serve 1.7b 8083 8192 "$@"

# Polled because the bash that macOS ships has no `wait -n`.
while (($(jobs -rp | wc -l) == ${#pids[@]})); do
	sleep 1
done
echo "a server stopped; see the logs in $cache" >&2
exit 1
