"""Real text embeddings: docstrings of installed libraries, labelled by the subpackage that they come from.

Needs onnxruntime, tokenizers 1.x and huggingface_hub, and downloads all-MiniLM-L6-v2 (Reimers and Gurevych).
"""

import ast
from importlib.util import find_spec
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
SUBPACKAGES = ["scipy.stats", "scipy.signal", "scipy.linalg", "scipy.optimize", "scipy.interpolate"]
SUBPACKAGES += [
    "numpy.polynomial",
    "numpy.ma",
    "sklearn.metrics",
    "matplotlib",
    "asyncio",
    "email",
    "logging",
]
_MOST_PER_CLASS, _FEWEST_WORDS, _MOST_TOKENS, _BATCH = 500, 12, 48, 32


def _docstrings(subpackage):
    top, *inner = subpackage.split(".")
    folder, found = Path(find_spec(top).origin).parent.joinpath(*inner), {}
    for path in sorted(folder.rglob("*.py")):
        if "tests" in path.parts:
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                words = (ast.get_docstring(node) or "").replace("--", "").split()
                if len(words) >= _FEWEST_WORDS:
                    found[" ".join(words[:_MOST_TOKENS])] = None
    return list(found)[:: -(-len(found) // _MOST_PER_CLASS)]


def docstring_embeddings():
    """Rows of 384 float32 columns, and their subpackages. The texts vary with the libraries' versions."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer, Truncation

    classes = [_docstrings(subpackage) for subpackage in SUBPACKAGES]
    texts = [text for members in classes for text in members]
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=_MOST_TOKENS), Padding()
    encoder = tokenizer.compile()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    rows = []
    for start in range(0, len(texts), _BATCH):
        batch = encoder.encode_batch(texts[start : start + _BATCH])
        ids, mask = np.array([text.ids for text in batch]), np.array([text.attention_mask for text in batch])
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        rows.append((tokens * mask[:, :, None]).sum(axis=1))
    X = np.vstack(rows)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X.astype(np.float32), np.repeat(np.arange(len(classes)), [*map(len, classes)])
