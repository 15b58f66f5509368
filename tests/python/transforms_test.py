"""transforms_test.py LIBRARY: no transform, dispatch mode or lazy view hides a bad value."""

import contextlib
import itertools
import logging
import sys
import unittest
import warnings

import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.func import functionalize, grad, jvp, vmap
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def csr(x, i):
    starts = torch.arange(3, device=DEVICE)
    return torch.sparse_csr_tensor(starts, i, x[:2].detach(), (2, 3))


# Each takes three numbers and two indices.
DENSE = {
    "take_along_dim": lambda x, i: torch.take_along_dim(x, i, 0),
    "one_hot": lambda x, i: F.one_hot(i, 3) * x,
    "gather": lambda x, i: x.gather(0, i),
    "index": lambda x, i: x[i],
    "index_add": lambda x, i: x.index_add(0, i, x[:2]),
    "embedding": lambda x, i: F.embedding(i, x[:, None]),
    "cross_entropy": lambda x, i: F.cross_entropy(x.expand(2, 3), i),
}
SPARSE = {
    "coo": lambda x, i: (torch.sparse_coo_tensor(i[None], x[:2].detach(), (3,)), x)[1],
    "csr": lambda x, i: (csr(x, i), x)[1],
}


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.ops = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.ops.append(op)
        return op(*args, **(kwargs or {}))


class Subclass(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        with no_dispatch():
            return op(*args, **(kwargs or {}))


def under(*contexts):
    def run(f, x, i):
        with contextlib.ExitStack() as stack:
            for context in contexts:
                stack.enter_context(context())
            return f(x, i)

    return run


def summed(f):
    return lambda x, i: f(x, i).sum()


def with_lagging_view(f, x, i):
    def body(x, i):
        base = torch.full_like(i, 9)
        view = base[:]
        base.copy_(i)
        return f(x, view)

    return functionalize(body)(x, i)


def recorded(f, x, i):
    with Recording() as mode:
        f(x, i)
    return mode.ops


def traced(mode):
    return lambda f, x, i: make_fx(f, tracing_mode=mode)(x, i).code


def faked(f, x, i):
    with FakeTensorMode() as mode:
        return f(mode.from_tensor(x), mode.from_tensor(i)).shape


def batch(i):
    return torch.stack([i * 0, i], dim=1)


WAYS = {
    "grad": lambda f, x, i: grad(summed(f))(x, i),
    "jvp": lambda f, x, i: jvp(lambda x: f(x, i), (x,), (x,))[1],
    "vmap of the index": lambda f, x, i: vmap(f, (None, 1))(x, batch(i)),
    "vmap of the table": lambda f, x, i: vmap(f, (0, None))(x.expand(2, 3), i),
    "vmap of grad": lambda f, x, i: vmap(grad(summed(f)), (None, 1))(x, batch(i)),
    "functionalize": with_lagging_view,
    "a mode": recorded,
    "a mode, in inference": under(torch.inference_mode, lambda: FlopCounterMode(display=False)),
    "make_fx": traced("real"),
    "a subclass": lambda f, x, i: f(x, torch.Tensor._make_subclass(Subclass, i)),
    "a neg bit": lambda f, x, i: f(x, torch._neg_view(-i)),
}
VALUELESS = {"fake": faked, "symbolic": traced("symbolic")}


def outcomes(ways, last):
    x = torch.tensor([1.0, 2.0, 4.0], device=DEVICE)
    for (way, run), (op, f) in itertools.product(ways.items(), (DENSE | SPARSE).items()):
        try:
            result = run(f, x, torch.tensor([1, last], device=DEVICE))
            yield (way, op), result.tolist() if isinstance(result, torch.Tensor) else result
        except Exception as error:
            yield (way, op), error


class TransformsTest(unittest.TestCase):
    def test_good_values_give_stocks_results_and_traces(self):
        for case, result in outcomes(WAYS | VALUELESS, 2):
            with self.subTest(case):
                self.assertEqual(str(result), str(STOCK[case]))

    def test_bad_values_are_refused(self):
        refused = 0
        for case, result in outcomes(WAYS, 7):
            # Sparse tensors do not work under every transform.
            if case[1] in DENSE or not isinstance(STOCK[case], Exception):
                refused += 1
                with self.subTest(case):
                    self.assertRegex(str(result), r"atguard::IndexError: .* is -?7, but")
        self.assertGreater(refused, len(WAYS) * len(DENSE) + 8)

    def test_quantized_tables_are_checked(self):
        table = torch.quantize_per_tensor(torch.ones(3), 0.5, 0, torch.quint8)
        self.assertEqual(table.index_select(0, torch.tensor([2])).dequantize().item(), 1)
        with self.assertRaisesRegex(IndexError, "atguard"):
            table.index_select(0, torch.tensor([3]))


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    STOCK = dict(outcomes(WAYS | VALUELESS, 2))
    torch.ops.load_library(sys.argv.pop(1))
    unittest.main(warnings="ignore")
