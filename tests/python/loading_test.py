"""loading_test.py LIBRARY: the ways to get the library into Python, which loads LibTorch late."""

import os
import subprocess
import sys
import tempfile
import unittest

BAD_CALL = """
import torch
try:
    torch.ones(2).gather(0, torch.tensor([2]))
except RuntimeError as error:
    print(error)
"""
REFUSAL = "atguard::IndexError: gather"


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class LoadingTest(unittest.TestCase):
    def test_preloaded_through_torchrun(self):
        with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
            print(BAD_CALL, file=script, flush=True)
            launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
            self.assertIn(REFUSAL, python(*launcher, script.name, LD_PRELOAD=LIBRARY))

    def test_preloaded_with_rehearsal(self):
        both = f"{LIBRARY}:{LIBRARY.replace('atguard_auto', 'atguard_rehearsal')}"
        on_gpu = BAD_CALL.replace("try:", "torch.set_default_device('cuda')\ntry:")
        self.assertIn(REFUSAL, python("-c", on_gpu, LD_PRELOAD=both))

    def test_opened_before_torch(self):
        self.assertIn(REFUSAL, python("-c", f"import ctypes; ctypes.CDLL({LIBRARY!r}){BAD_CALL}"))

    def test_a_bad_mode_makes_load_library_raise_and_leaves_the_checks_on(self):
        load = f"""
import torch, traceback
try:
    torch.ops.load_library({LIBRARY!r})
except Exception:
    print(traceback.format_exc())
"""
        output = python("-c", load + BAD_CALL, ATGUARD_MODE="1")
        self.assertIn('ATGUARD_MODE is "1"', output)
        self.assertIn(REFUSAL, output)

    def test_a_bad_mode_makes_import_raise_if_preloaded(self):
        script = "try:\n import torch\nexcept RuntimeError as error:\n print(error)"
        output = python("-c", script, LD_PRELOAD=LIBRARY, ATGUARD_MODE="1")
        self.assertIn('ATGUARD_MODE is "1"', output)


if __name__ == "__main__":
    LIBRARY = sys.argv.pop(1)
    unittest.main()
