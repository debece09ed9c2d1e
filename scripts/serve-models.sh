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
# ~/.cache/forklab/models). $FORKLAB_MODEL_SIZES picks some of the models, as in
# "135m 360m". With --fetch it only installs and downloads. Other arguments are
# passed on to each llama-server.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
cache=${FORKLAB_MODEL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/forklab/models}
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)
server=$cache/llama/bin/llama-server
read -ra sizes <<<"${FORKLAB_MODEL_SIZES:-135m 360m 1.7b}"
pids=()

# Sets name, repository, port and context for a size.
describe() {
	name=smollm2-$1-instruct
	case $1 in
	135m) repository=SmolLM2-135M-Instruct port=8081 context=16384 ;;
	360m) repository=SmolLM2-360M-Instruct port=8082 context=16384 ;;
	1.7b) repository=SmolLM2-1.7B-Instruct port=8083 context=8192 ;;
	*)
		echo "FORKLAB_MODEL_SIZES has \"$1\"; use 135m, 360m or 1.7b" >&2
		exit 2
		;;
	esac
}

prepare() {
	local model=$cache/$name
	[[ -f $model.gguf ]] && return
	if ! command -v hf >/dev/null || ! python3 -c 'import gguf, safetensors' 2>/dev/null; then
		python3 -m venv "$cache/venv"
		"$cache/venv/bin/pip" install -q --disable-pip-version-check gguf huggingface_hub numpy safetensors
		PATH=$cache/venv/bin:$PATH
	fi
	hf download "HuggingFaceTB/$repository" \
		config.json model.safetensors tokenizer.json tokenizer_config.json --local-dir "$model"
	python3 "$scripts/smollm2_to_gguf.py" "$model" "$model.gguf"
}

serve() {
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
for size in "${sizes[@]}"; do
	describe "$size"
	prepare
done
if [[ ${1:-} == --fetch ]]; then
	exit
fi

# OpenMP threads otherwise spin, which starves the other servers on a small machine.
export OMP_WAIT_POLICY=${OMP_WAIT_POLICY:-passive}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
for size in "${sizes[@]}"; do
	describe "$size"
	serve "$@"
done

# Polled because the bash that macOS ships has no `wait -n`.
while (($(jobs -rp | wc -l) == ${#pids[@]})); do
	sleep 1
done
echo "a server stopped; see the logs in $cache" >&2
exit 1
