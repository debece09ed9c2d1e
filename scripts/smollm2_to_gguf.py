"""Convert a SmolLM2 checkpoint to a q8_0 GGUF file for llama.cpp, without torch."""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

Weights = NDArray[np.float32]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    settings = read_json(source / "tokenizer_config.json")
    vocab = tokenizer["model"]["vocab"]
    tokens = sorted(vocab, key=vocab.get)
    special = {t["content"] for t in tokenizer["added_tokens"] if t["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(vocab[settings["bos_token"]])
    writer.add_eos_token_id(vocab[settings["eos_token"]])
    writer.add_pad_token_id(vocab[settings["pad_token"]])
    writer.add_unk_token_id(vocab[settings["unk_token"]])
    # The chat template writes the opening <|im_start|> itself.
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def widen_bfloat16(data: bytes, shape: list[int]) -> Weights:
    """NumPy has no bfloat16, but one is the upper half of a float32."""
    bits = np.frombuffer(data, dtype="<u2").astype(np.uint32)
    return np.left_shift(bits, 16).view(np.float32).reshape(shape)


def interleave_rotary_pairs(weights: Weights, heads: int) -> Weights:
    """Hugging Face rotates row i of a head with i + half; llama.cpp, 2i with 2i + 1."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.transpose(0, 2, 1).ravel()]


def add_tensors(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    q8_0 = gguf.GGMLQuantizationType.Q8_0
    data = (source / "model.safetensors").read_bytes()
    tensors = dict(safetensors.deserialize(data))  # type: ignore[no-untyped-call]
    for name in sorted(tensors):
        tensor = tensors.pop(name)
        target = names.get_name(name, try_suffixes=(".weight",))
        if target is None or tensor["dtype"] != "BF16":
            raise ValueError(f"unsupported tensor {name} ({tensor['dtype']})")
        weights = widen_bfloat16(tensor["data"], tensor["shape"])
        if name.endswith("q_proj.weight"):
            weights = interleave_rotary_pairs(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = interleave_rotary_pairs(weights, config["num_key_value_heads"])
        if weights.ndim == 1:
            writer.add_tensor(target, weights)
        else:
            writer.add_tensor(target, gguf.quantize(weights, q8_0), raw_dtype=q8_0)


def convert(source: Path, output: Path) -> None:
    config = read_json(source / "config.json")
    if config.get("model_type") != "llama" or config.get("rope_scaling"):
        raise ValueError(f"{source} is not a SmolLM2 checkpoint")
    # An interrupted run must not leave something that passes for a finished file.
    partial = output.with_name(output.name + ".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_name(output.stem)
    add_architecture(writer, config)
    add_tokenizer(writer, source)
    add_tensors(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="folder of the Hugging Face model")
    parser.add_argument("output", type=Path, help="GGUF file to write")
    args = parser.parse_args()
    try:
        convert(args.source, args.output)
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
