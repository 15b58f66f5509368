"""overrides_test.py LIBRARY: kernels that a program registered before the library was loaded."""

import sys
import unittest

import torch
import torch.nn.functional as F

T = torch.tensor


class OverridesTest(unittest.TestCase):
    def test_a_cpu_kernel_runs_after_the_check(self):
        self.assertEqual(F.embedding(T([1]), torch.ones(2, 1)).item(), 42)
        with self.assertRaisesRegex(IndexError, "atguard"):
            F.embedding(T([2]), torch.ones(2, 1))

    def test_so_does_a_cpu_kernel_for_a_composite_op(self):
        self.assertEqual(F.one_hot(T([1]), 2).item(), 42)
        with self.assertRaisesRegex(RuntimeError, "atguard"):
            F.one_hot(T([2]), 2)

    def test_a_kernel_at_a_key_that_the_library_uses_stays(self):
        self.assertEqual(F.cross_entropy(torch.ones(1, 2), T([1])).item(), 42)
        self.assertEqual(torch.ones(2).take(T([1])).item(), 42)


if __name__ == "__main__":
    library = torch.library.Library("aten", "IMPL")
    for op, key in [
        ("embedding", "CPU"),
        ("one_hot", "CPU"),
        ("cross_entropy_loss", "AutogradCPU"),
        ("take", "BackendSelect"),
    ]:
        library.impl(op, lambda *arguments: T(42.0), key)
    torch.ops.load_library(sys.argv.pop(1))
    unittest.main()
