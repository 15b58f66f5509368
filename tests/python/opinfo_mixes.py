"""opinfo_mixes.py [--samples N] [OP...], with libatguard_rehearsal.so preloaded.

Moves one tensor at a time of PyTorch's OpInfo samples to another device, and holds what the
rehearsal device refuses against what ATen's real CUDA host code does, with its kernels skipped.
"""

import argparse
import collections
import ctypes
import itertools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten

DEVICE_ERROR = re.compile(r"device|cuda:|cpu|is_cuda|cuda tensor|cuda\.\w+tensor", re.IGNORECASE)
INCONCLUSIVE = re.compile(r"cannot be simulated|cu[A-Z]\w+ error")


def verdict(call: Callable[[], object]) -> str:
    """ "accepts", "refuses", or "unknown" for a call that ends for another reason."""
    try:
        call()
    except Exception as error:
        text = str(error).split("\n")[0]
        refused = DEVICE_ERROR.search(text) and not INCONCLUSIVE.search(text)
        return "refuses" if refused else "unknown"
    return "accepts"


def mixes(op: Any, samples: int) -> Iterator[tuple[str, Callable[[], object]]]:
    dtypes = op.supported_dtypes("cuda")
    dtype = next((d for d in (torch.float32, torch.int64, torch.complex64) if d in dtypes), None)
    seen = set()
    for sample in op.sample_inputs("cuda:0", dtype) if dtype else []:
        leaves, tree = tree_flatten(((sample.input, *sample.args), sample.kwargs))
        tensors = {i: x for i, x in enumerate(leaves) if isinstance(x, torch.Tensor) and x.is_cuda}
        # What CUDA allows turns on which tensors there are, and which of them are scalars.
        kind = tuple((i, x.dim() == 0) for i, x in tensors.items())
        if len(tensors) < 2 or kind in seen or any(x.numel() == 0 for x in tensors.values()):
            continue
        seen.add(kind)
        shapes = [list(x.shape) for x in tensors.values()]
        for (number, i), device in itertools.product(enumerate(tensors), ("cpu", "cuda:1")):
            moved = [x.to(device) if j == i else x for j, x in enumerate(leaves)]
            args, kwargs = tree_unflatten(moved, tree)
            name = f"{shapes}, #{number} on {device}"
            yield f"{op.full_name} {name}", partial(op, *args, **kwargs)
            if op.inplace_variant and not sample.broadcasts_input and torch.is_tensor(args[0]):
                call = partial(op.inplace_variant, args[0].clone(), *args[1:], **kwargs)
                yield f"{op.full_name}_ {name}", call
        if len(seen) == samples:
            return


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--samples", type=int, default=8)
    parser.add_argument("ops", nargs="*")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    # No cuDNN path can run, and the twins take ATen's own too.
    torch.backends.cudnn.set_flags(False)

    calls: dict[str, Callable[[], object]] = {}
    for op in op_db:
        if not options.ops or op.name in options.ops:
            try:
                calls.update(mixes(op, options.samples))
            except NotImplementedError:
                print(f"{op.full_name}: its samples cannot be simulated")
    rehearsed = {name: verdict(call) for name, call in calls.items()}
    ctypes.CDLL("libatguard_rehearsal_ops.so").atguard_rehearsal_set_oracle(True)
    tally: collections.Counter[str] = collections.Counter()
    for name, call in calls.items():
        real = verdict(call)
        if "unknown" in (real, rehearsed[name]):
            tally["inconclusive"] += 1
        elif real == rehearsed[name]:
            tally["agree"] += 1
        else:
            tally["differ"] += 1
            print(f"{name}: CUDA {real}, the rehearsal {rehearsed[name]}", flush=True)
    print(f"{len(calls)} mixes:", ", ".join(f"{count} {word}" for word, count in tally.items()))
    return 1 if tally["differ"] or not tally["agree"] else 0


if __name__ == "__main__":
    sys.exit(main())
