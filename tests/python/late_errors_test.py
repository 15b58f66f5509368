"""late_errors_test.py LIBRARY: on cuda, a program that never calls check() gets every error."""

import os
import subprocess
import sys
import unittest

import torch
from torch.nn.functional import embedding


def longs(*values):
    return torch.tensor(values, device="cuda")


class LateErrorsTest(unittest.TestCase):
    def test_no_step_is_taken_on_a_bad_batch(self):
        table = torch.nn.Embedding(4, 2).cuda()
        optimizer = torch.optim.SGD(table.parameters(), 0.1)
        stepped, refused = [], []
        for token in (0, 9, 1, 8, 2):
            try:
                optimizer.zero_grad()
                table(longs(token)).sum().backward()
                optimizer.step()
                stepped.append(token)
            except IndexError as error:
                refused.append(f"is {token}," in str(error))
        self.assertEqual((stepped, refused), ([0, 1, 2], [True, True]))

    def test_a_replay_raises_when_its_result_is_read(self):
        table, ids = torch.arange(4.0, device="cuda").unsqueeze(1), longs(0, 0)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            total = embedding(ids, table).sum()
        ids.fill_(4)
        graph.replay()
        with self.assertRaisesRegex(IndexError, r"indices\[0\] is 4"):
            total.item()
        ids.fill_(3)
        graph.replay()
        self.assertEqual(total.tolist(), 6)

    def test_an_error_that_nothing_reads_fails_the_process(self):
        program = (
            f"import torch; torch.ops.load_library({LIBRARY!r});"
            "torch.ones(2, device='cuda')[torch.tensor([5], device='cuda')]"
        )
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("is 5", done.stderr)
        self.assertEqual("never collected" in done.stderr, os.environ["ATGUARD_MODE"] == "deferred")


if __name__ == "__main__":
    LIBRARY = sys.argv.pop(1)
    torch.ops.load_library(LIBRARY)
    unittest.main()
