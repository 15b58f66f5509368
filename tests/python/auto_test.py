"""auto_test.py LIBRARY: what a Python program sees under libatguard_auto.so."""

import sys
import unittest

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def longs(*values):
    return torch.tensor(values, device=DEVICE)


class Lookups(torch.utils.data.Dataset):
    def __len__(self):
        return 3

    def __getitem__(self, position):
        return torch.arange(2).gather(0, torch.tensor([position]))


class AutoTest(unittest.TestCase):
    def test_gather_raises_and_the_next_call_works(self):
        table = longs(5, 6)
        with self.assertRaisesRegex(RuntimeError, r"gather: index\[1\] is 2, but"):
            table.gather(0, longs(0, 2))
        self.assertEqual(table[longs(-1)].item(), 6)

    def test_a_rejected_assignment_changes_nothing(self):
        table = longs(5, 6)
        with self.assertRaises(IndexError):
            table[longs(0, 9)] = 1
        self.assertEqual(table.tolist(), [5, 6])

    def test_a_bad_probability_raises_runtime_error(self):
        with self.assertRaisesRegex(RuntimeError, "atguard.*NaN"):
            torch.multinomial(longs(0, 0) / 0, 1)

    def test_vmap_keeps_its_gradients_and_its_checks(self):
        gradient = torch.vmap(torch.func.grad(torch.nn.functional.cross_entropy))
        logits = torch.zeros(2, 2, device=DEVICE)
        self.assertEqual(gradient(logits, longs(0, 1)).tolist(), [[-0.5, 0.5], [0.5, -0.5]])
        with self.assertRaisesRegex(RuntimeError, "atguard"):
            gradient(logits, longs(0, 2))

    def test_a_forked_worker_reports_its_error(self):
        batches = iter(torch.utils.data.DataLoader(Lookups(), num_workers=1))
        self.assertEqual([next(batches).item(), next(batches).item()], [0, 1])
        with self.assertRaisesRegex(RuntimeError, "atguard"):
            next(batches)


if __name__ == "__main__":
    torch.ops.load_library(sys.argv.pop(1))
    unittest.main()
