"""opinfo.py LIBRARY [OP...]: OpInfo's inputs end alike with and without the library.

The library cannot be unloaded, so every input runs once before it is loaded and once after.
"""

import itertools
import multiprocessing
import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

# Asking CUDA itself would keep it from the processes that are forked here.
DEVICE = "cuda" if torch.cuda.device_count() > 0 else "cpu"
DTYPES = (torch.float32, torch.bfloat16, torch.int64, torch.bool, torch.complex64)


class Failure(NamedTuple):
    kind: type
    ours: bool


def fingerprint(value: Any) -> object:
    if not isinstance(value, torch.Tensor):
        return repr(value)
    dense = value.detach().to_dense().resolve_conj().resolve_neg().cpu()
    flat = torch.empty(dense.numel(), dtype=dense.dtype).copy_(dense.flatten())
    strides = value.stride() if value.layout == torch.strided else value.layout
    return value.dtype, value.shape, strides, hash(flat.view(torch.uint8).numpy().tobytes())


def outcome(op: Any, sample: Any) -> object:
    """The results and the gradients, or the way in which the call failed."""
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
        return Failure(type(error), "atguard" in str(error))


def samples(op: Any) -> Iterator[tuple[str, Any]]:
    for dtype in (dtype for dtype in DTYPES if op.supports_dtype(dtype, DEVICE)):
        grad = op.supports_autograd and dtype in op.supported_backward_dtypes(DEVICE)
        torch.manual_seed(0)
        for number, sample in enumerate(op.sample_inputs(DEVICE, dtype, requires_grad=grad)):
            yield f"{dtype} #{number}", sample
    if op.error_inputs_func is not None:
        torch.manual_seed(0)
        for number, error in enumerate(op.error_inputs(DEVICE)):
            yield f"error #{number}", error.sample_input


def outcomes(positions: list[int]) -> Iterator[tuple[str, object]]:
    for position in positions:
        op = op_db[position]
        for name, sample in samples(op):
            yield f"{op.full_name} {name}", outcome(op, sample)


def difference(stock: object, checked: object) -> str | None:
    if isinstance(stock, Failure) and isinstance(checked, Failure):
        same = stock.kind is checked.kind
        return None if same else f"{checked.kind.__name__} for {stock.kind.__name__}"
    if isinstance(checked, Failure) and checked.ours:
        return "false alarm"
    return None if stock == checked else "differs"


def compare(library: str, positions: list[int]) -> list[tuple[bool, str]]:
    """For each input, whether stock fails on it, and any complaint."""
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    stock = list(outcomes(positions))
    torch.ops.load_library(library)
    verdicts = []
    for (name, was), (_, now) in zip(stock, outcomes(positions), strict=True):
        complaint = difference(was, now)
        verdicts.append((isinstance(was, Failure), f"{name}: {complaint}" if complaint else ""))
    return verdicts


def main() -> int:
    library, *names = sys.argv[1:]
    positions = [
        position
        for position, op in enumerate(op_db)
        # These give other results from one run to the next.
        if "empty" not in op.name and not op.name.startswith(("resize", "linalg.lstsq"))
        if not names or op.name in names
    ]
    count = min(len(os.sched_getaffinity(0)), 4)
    # A pool each, since a process that has loaded the library can do no second share.
    pools = [ProcessPoolExecutor(1, multiprocessing.get_context("fork")) for _ in range(count)]
    shares = [
        pool.submit(compare, library, positions[first::count]) for first, pool in enumerate(pools)
    ]
    verdicts = list(itertools.chain.from_iterable(share.result() for share in shares))
    complaints = [complaint for _, complaint in verdicts if complaint]
    failing = sum(fails for fails, _ in verdicts)
    summary = (
        f"{len(verdicts)} inputs on {DEVICE}; stock fails on {failing}; {len(complaints)} differ"
    )
    print(*complaints, summary, sep="\n")
    return 1 if complaints or not verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
