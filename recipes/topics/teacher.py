"""The sentence encoder that the shipped word vectors are distilled from. It runs only in this recipe."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from classifier.bundles.bundle import DataSource

MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2 in ONNX
SOURCE = DataSource(MODEL, "", "Apache-2.0", "all-MiniLM-L6-v2, by the Sentence Transformers project")
_WIDTH, _MAX_TOKENS, _BATCH_TOKENS = 384, 160, 1500


class SentenceEncoder:
    """Encodes texts, and caches their vectors in `cache_directory` for the next build."""

    def __init__(self, cache_directory: Path) -> None:
        self._cache_directory = cache_directory
        self._vectors: dict[str, np.ndarray] = {}
        for path in sorted(cache_directory.glob("teacher-*.npz")):
            with np.load(path) as stored:
                self._vectors.update(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
        tokeniser = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokeniser.padding, tokeniser.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokeniser = tokeniser.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options
        )

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each text."""
        keys = [hashlib.sha256(text.encode()).digest()[:16].hex() for text in texts]
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}:
            vectors = self._run_model(list(missing.values()))
            np.savez(
                self._cache_directory / f"teacher-{next(iter(missing))}.npz",
                keys=list(missing),
                vectors=vectors,
            )
            self._vectors.update(zip(missing, vectors, strict=True))
        return np.array([self._vectors[key] for key in keys], np.float32)

    def _run_model(self, texts: list[str]) -> np.ndarray:
        token_ids = [self._tokeniser.encode(text).ids for text in texts]
        lengths = np.array([len(ids) for ids in token_ids])
        vectors = np.zeros((len(texts), _WIDTH), np.float32)
        for length in np.unique(lengths):  # texts of one length need no padding
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, -(-len(rows) * length // _BATCH_TOKENS)):
                ids = np.array([token_ids[row] for row in batch], np.int64)
                inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
                vectors[batch] = self._session.run(None, inputs)[0].mean(axis=1)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
