"""opinfo.py LIBRARY [OP...]: PyTorch's OpInfo samples give the same outcome with and without it.

The library cannot be unloaded, so every sample runs once before it is loaded and once after.
"""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = (torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.complex64)


def fingerprint(value: Any) -> object:
    if not isinstance(value, torch.Tensor):
        return repr(value)
    dense = value.detach().to_dense().resolve_conj().resolve_neg().cpu()
    flat = torch.empty(dense.numel(), dtype=dense.dtype).copy_(dense.flatten())
    strides = value.stride() if value.layout == torch.strided else value.layout
    return value.dtype, value.shape, strides, hash(flat.view(torch.uint8).numpy().tobytes())


def outcome(op: Any, sample: Any) -> object:
    """The results and the gradients, or the fact that the call failed."""
    torch.manual_seed(0)
    try:
        results = tree_leaves(op(sample.input, *sample.args, **sample.kwargs))
        inputs, outputs = (
            [x for x in values if isinstance(x, torch.Tensor) and x.requires_grad]
            for values in (tree_leaves((sample.input, sample.args, sample.kwargs)), results)
        )
        if inputs and outputs:
            seeds = [torch.ones_like(x) for x in outputs]
            results += torch.autograd.grad(outputs, inputs, seeds, allow_unused=True)
        return [fingerprint(result) for result in results]
    except Exception as error:
        return "refused" if "atguard" in str(error) else "failed"


def outcomes(names: list[str]) -> Iterator[tuple[str, object]]:
    for op in op_db:
        if names and op.name not in names:
            continue
        # These give other results from one run to the next.
        if "empty" in op.name or op.name.startswith(("resize", "linalg.lstsq")):
            continue
        for dtype in (dtype for dtype in DTYPES if op.supports_dtype(dtype, DEVICE)):
            grad = op.supports_autograd and dtype in op.supported_backward_dtypes(DEVICE)
            torch.manual_seed(0)
            samples = op.sample_inputs(DEVICE, dtype, requires_grad=grad)
            for number, sample in enumerate(samples):
                yield f"{op.full_name} {dtype} #{number}", outcome(op, sample)


def main() -> int:
    library, *names = sys.argv[1:]
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    stock = dict(outcomes(names))
    torch.ops.load_library(library)
    differing = [
        f"{name}: {'false alarm' if checked == 'refused' else 'differs'}"
        for name, checked in outcomes(names)
        if checked != stock[name] and (stock[name], checked) != ("failed", "refused")
    ]
    print(*differing, f"{len(stock)} samples on {DEVICE}, {len(differing)} differ", sep="\n")
    return 1 if differing or not stock else 0


if __name__ == "__main__":
    sys.exit(main())
