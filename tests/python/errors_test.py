"""errors_test.py LIBRARY: each error has the type that stock raises on the CPU."""

import itertools
import sys
import unittest
import warnings

import torch
import torch.nn.functional as F

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
T = torch.tensor


def along_dim(shape, dim, dtype, bad):
    """Calls on a table of that shape, with one bad index."""
    index = T([0, bad], dtype=dtype)
    table = torch.ones(shape)
    part = table.new_ones([2 if d == dim else n for d, n in enumerate(shape)])
    grid = index.view([2 if d == dim else 1 for d in range(len(shape))]).expand(part.shape)
    subscripts = (slice(None),) * dim + (index,)
    yield "index", lambda x, i: x[(*subscripts[:-1], i)], table, index
    yield "index_put", lambda x, i: x.__setitem__((*subscripts[:-1], i), 1), table, index
    for out in (None, part.clone(), part.new_ones([*part.shape, 2])[..., 0]):
        select = lambda x, i, o: torch.index_select(x, dim, i, out=o)  # noqa: E731
        yield (
            f"index_select, out {None if out is None else out.stride()}",
            select,
            table,
            index,
            out,
        )
    for alpha in (1, 2):
        add = lambda x, i, s, a: x.index_add(dim, i, s, alpha=a)  # noqa: E731
        yield f"index_add, alpha {alpha}", add, table, index, part, alpha
    yield "index_copy", torch.index_copy, table, dim, index, part
    yield "index_fill", torch.index_fill, table, dim, index, 1
    yield "index_reduce", torch.index_reduce, table, dim, index, part, "amax"
    yield "gather", torch.gather, table, dim, grid
    yield "scatter", torch.scatter, table, dim, grid, part
    yield "scatter_add", torch.scatter_add, table, dim, grid, part
    yield "scatter_reduce", torch.scatter_reduce, table, dim, grid, part, "mean"
    yield "take", torch.take, table, index
    yield "put", torch.put, table, index, torch.ones(2)
    if len(shape) == 2 and dim == 0:
        yield "embedding", F.embedding, index, table
        yield "embedding_renorm", torch.embedding_renorm_, table, index, 1.0, 2.0
        for mode, real in itertools.product(("sum", "mean", "max"), (torch.float, torch.double)):
            bag = lambda i, w, m=mode: F.embedding_bag(i[None], w, mode=m)  # noqa: E731
            yield f"embedding_bag {mode} {real}", bag, index, table.to(real)


def calls():
    shapes = [(3,), (0,), (3, 4), (0, 4), (3, 0), (3, 16), (3, 4, 2)]
    for shape, dtype, bad in itertools.product(shapes, (torch.long, torch.int), (50, -50)):
        for dim in range(len(shape)):
            for name, *call in along_dim(shape, dim, dtype, bad):
                yield f"{name}: {shape}, dim {dim}, {dtype} {bad}", *call
    x, bad, nan = torch.ones(2, 3), T([0, 7]), T([0.5, torch.nan])
    for reduction in ("none", "mean"):
        loss = lambda x, t, r=reduction: F.cross_entropy(x, t, reduction=r)  # noqa: E731
        yield f"cross_entropy {reduction}", loss, x, bad
        yield f"cross_entropy 2d {reduction}", loss, x.view(2, 3, 1, 1), bad.view(2, 1, 1)
    smoothed = lambda x, t: F.cross_entropy(x, t, x[0], label_smoothing=0.1)  # noqa: E731
    yield "label smoothing", smoothed, x, bad
    yield "cross_entropy under vmap", torch.vmap(F.cross_entropy), x, bad
    yield "nll_loss", F.nll_loss, x, bad
    yield "one_hot", F.one_hot, bad, 3
    yield "one_hot, negative", F.one_hot, -bad
    yield "take_along_dim, flat", torch.take_along_dim, x, bad
    yield "take_along_dim", torch.take_along_dim, x[0], bad, 0
    yield "masked_scatter", torch.masked_scatter, x, x > 0, x[0]
    yield "repeat_interleave", torch.repeat_interleave, -bad
    yield "bag offsets", F.embedding_bag, T([0, 1]), x, bad
    yield "segment_reduce", lambda x, n: torch.segment_reduce(x, "sum", lengths=n), x, bad
    yield "binary_cross_entropy", F.binary_cross_entropy, nan, nan
    yield "multi_margin_loss", F.multi_margin_loss, x, bad
    yield "multilabel_margin_loss", F.multilabel_margin_loss, nan, bad
    yield "max_unpool", F.max_unpool1d, x[None, 0, :2], bad[None], 2
    yield "multinomial", torch.multinomial, nan, 1
    yield "bernoulli", torch.bernoulli, nan
    yield "poisson", torch.poisson, nan
    yield "normal", torch.normal, nan, nan
    yield "_assert_async", torch._assert_async, T(False)
    yield "lu_solve", torch.linalg.lu_solve, torch.eye(2), bad.int(), x
    yield "lu_unpack", torch.lu_unpack, torch.eye(2), bad.int()
    yield "sparse_coo_tensor", torch.sparse_coo_tensor, bad[None], nan, (2,)


def error_of(function, arguments, device):
    arguments = [a.to(device) if isinstance(a, torch.Tensor) else a for a in arguments]
    try:
        function(*arguments)
    except Exception as error:
        return error
    return None


class Rows(torch.utils.data.Dataset):
    def __getitem__(self, row):
        return F.one_hot(T([0, 1, 3, 2, 0][row]), 3)


class ErrorTypesTest(unittest.TestCase):
    def test_each_type_is_stocks_or_else_runtime_error(self):
        refused = 0
        for device, (name, function, *arguments) in itertools.product(DEVICES, calls()):
            error = error_of(function, arguments, device)
            refused += "atguard" in str(error)
            if "atguard" in str(error) or device == "cpu":
                with self.subTest(name, device=device, ours=str(error), stock=str(STOCK[name])):
                    silent = STOCK[name] is None and error is not None
                    self.assertIs(type(error), RuntimeError if silent else type(STOCK[name]))
        self.assertGreater(refused, 400)

    def test_a_bad_label_does_not_end_a_loop_silently(self):
        with self.assertRaisesRegex(RuntimeError, "one_hot: input is 3"):
            list(Rows())

    def test_the_type_survives_backward_and_torch_ops(self):
        index = T([0, 1])
        picked = torch.ones(2, requires_grad=True).gather(0, index)
        index.data[1] = 5
        with self.assertRaisesRegex(RuntimeError, "atguard"):
            picked.sum().backward()
        with self.assertRaisesRegex(RuntimeError, "atguard"):
            torch.ops.aten.gather(picked, 0, index)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    STOCK = {name: error_of(function, rest, "cpu") for name, function, *rest in calls()}
    torch.ops.load_library(sys.argv.pop(1))
    unittest.main(warnings="ignore")
