"""What a Python program sees with libatguard_rehearsal.so preloaded."""

import copy
import ctypes
import importlib.util
import io
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
import warnings

import torch
from torch import nn
from torch.testing import assert_close


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


class Devices(unittest.TestCase):
    def test_discovery_and_the_current_device(self):
        self.assertEqual(torch.cuda.device_count(), 2)
        self.assertIn("simulated", torch.cuda.get_device_name(1))
        self.assertTrue(torch.cuda.is_bf16_supported())
        with torch.cuda.device(1):
            self.assertEqual(torch.ones(1, device="cuda").device.index, 1)
        with self.assertRaisesRegex(RuntimeError, "invalid device ordinal"):
            torch.ones(1, device="cuda:2")

    def test_statistics_count_the_results_of_ops(self):
        x = torch.ones(1 << 18, device="cuda:1")
        before = torch.cuda.memory_allocated(1)
        torch.cuda.reset_peak_memory_stats(1)
        y = (x * 2).sin()
        self.assertEqual(torch.cuda.memory_allocated(1) - before, y.nbytes)
        self.assertEqual(torch.cuda.max_memory_allocated(1) - before, 2 * y.nbytes)
        free, total = torch.cuda.mem_get_info(1)
        self.assertEqual(total - free, torch.cuda.memory_reserved(1))

    def test_a_tensor_that_no_gpu_could_hold(self):
        with self.assertRaisesRegex(torch.OutOfMemoryError, "CUDA out of memory"):
            torch.empty(1 << 40, device="cuda")

    def test_streams_events_and_pinned_memory(self):
        host = torch.arange(6.0).pin_memory()
        side = torch.cuda.Stream()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        with torch.cuda.stream(side):
            start.record()
            x = host.to("cuda", non_blocking=True).view(2, 3).t() * 2
            end.record()
        torch.cuda.current_stream().wait_stream(side)
        x.record_stream(torch.cuda.current_stream())
        end.synchronize()
        self.assertTrue(host.is_pinned())
        self.assertGreater(start.elapsed_time(end), 0)
        self.assertEqual(x.to("cuda:1", torch.int8).tolist(), [[0, 6], [2, 8], [4, 10]])

    def test_saving_and_loading_keep_the_device(self):
        file = io.BytesIO()
        torch.save(torch.arange(3, device="cuda:1"), file)
        file.seek(0)
        assert_close(torch.load(file), torch.arange(3, device="cuda:1"))

    def test_a_loader_with_workers_and_pinning(self):
        torch.cuda.init()
        loader = torch.utils.data.DataLoader(range(4), 2, num_workers=1, pin_memory=True)
        self.assertEqual([batch.cuda().sum().item() for batch in loader], [1, 5])


class Generators(unittest.TestCase):
    def test_a_seed_gives_the_numbers_of_the_cpu(self):
        def draw(device):
            torch.manual_seed(5)
            return [torch.rand(n, device=device).cpu() for n in (1, 623, 624, 5000, 3)]

        assert_close(draw("cuda"), draw("cpu"), rtol=0, atol=0)

    def test_the_cpu_and_each_gpu_draw_apart(self):
        torch.manual_seed(5)
        first = torch.rand(9, device="cuda:0").cpu()
        assert_close(torch.rand(9, device="cuda:1").cpu(), first)
        assert_close(torch.rand(9), first)

    def test_a_saved_state_repeats_however_much_came_since(self):
        generator = torch.Generator("cuda").manual_seed(1)
        torch.randn(999, device="cuda", generator=generator)
        state = generator.get_state()
        drawn = [torch.randn(3, device="cuda", generator=generator) for _ in range(100)]
        generator.set_state(state)
        assert_close(torch.randn(3, device="cuda", generator=generator), drawn[0])
        self.assertFalse(drawn[0].equal(drawn[1]))

    def test_checkpointing_draws_the_same_dropout_again(self):
        x = torch.ones(64, device="cuda", requires_grad=True)
        y = torch.utils.checkpoint.checkpoint(nn.Dropout(), x, use_reentrant=True)
        y.sum().backward()
        assert_close(x.grad, y)

    def test_a_cpu_generator_is_refused(self):
        with self.assertRaisesRegex(RuntimeError, "'cuda' device type for generator"):
            torch.rand(1, device="cuda", generator=torch.Generator())


class Graphs(unittest.TestCase):
    def test_a_capture_runs_nothing_and_a_replay_reads_new_inputs(self):
        x = torch.ones(2, dtype=torch.long, device="cuda")
        scale = torch.tensor(2)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            x += 1
            y = (12 // x * scale).repeat_interleave(x, output_size=5)
        self.assertEqual(x.tolist(), [1, 1])
        x[1] = 2
        scale.zero_()
        graph.replay()
        self.assertEqual(y.tolist(), [12, 12, 8, 8, 8])

    def test_replays_draw_what_eager_calls_would(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            noise = torch.rand(4, device="cuda") + torch.rand(4, device="cuda")
        torch.manual_seed(2)
        eager = [torch.rand(4, device="cuda") + torch.rand(4, device="cuda") for _ in range(2)]
        torch.manual_seed(2)
        for expected in eager:
            graph.replay()
            assert_close(noise, expected)

    def test_a_whole_training_step(self):
        def train(graphed):
            torch.manual_seed(0)
            model = nn.Sequential(nn.Embedding(5, 4), nn.BatchNorm1d(4), nn.Linear(4, 5)).cuda()
            optimizer = torch.optim.Adam(model.parameters(), 0.1, capturable=True)
            ids = torch.arange(5, device="cuda")

            def step():
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(ids), ids).backward()
                optimizer.step()

            step()
            graph = torch.cuda.CUDAGraph()
            if graphed:
                with torch.cuda.graph(graph):
                    step()
            for _ in range(3):
                graph.replay() if graphed else step()
            return model.state_dict()

        assert_close(train(graphed=True), train(graphed=False))

    def test_what_a_capture_forbids(self):
        x = torch.ones(2, device="cuda")

        def on_another_thread():
            errors = []

            def synchronize():
                try:
                    torch.cuda.synchronize()
                except RuntimeError as error:
                    errors.append(error)

            thread = threading.Thread(target=synchronize)
            thread.start()
            thread.join()
            raise errors[0]

        for action in (x[0].item, x.nonzero, lambda: x[x > 0], on_another_thread):
            with self.subTest(action), torch.cuda.stream(torch.cuda.Stream()):
                graph = torch.cuda.CUDAGraph()
                graph.capture_begin()
                with self.assertRaisesRegex(RuntimeError, "not permitted when stream is capturing"):
                    action()
                with self.assertRaisesRegex(RuntimeError, "previous error during capture"):
                    graph.capture_end()
        # LibTorch's generator stays in its capture until one ends well.
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            x += 1


class Training(unittest.TestCase):
    def losses(self, model, inputs, device, dtype=None, **options):
        model = copy.deepcopy(model).to(device)
        optimizer = torch.optim.AdamW(model.parameters(), 0.01, **options)
        scaler = torch.amp.GradScaler(device, 64, enabled=dtype == torch.half)
        losses = []
        for _ in range(4):
            with torch.autocast(device, dtype, enabled=dtype is not None):
                output = model(inputs.to(device))
                output = output[0] if isinstance(output, tuple) else output
                loss = -output.log_softmax(1)[:, 0].mean()
            self.assertEqual(output.dtype, dtype or torch.float)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            scaler.step(optimizer)
            scaler.update()
            losses.append(loss.item())
        return losses

    def test_precisions_and_optimizers(self):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv3d(1, 3, 3), nn.BatchNorm3d(3), nn.AvgPool3d(2), nn.Flatten())
        inputs = torch.randn(2, 1, 6, 6, 6)
        expected = self.losses(model, inputs, "cpu")
        for dtype, tolerance in ((None, 1e-4), (torch.half, 1e-2), (torch.bfloat16, 3e-2)):
            for options in ({"foreach": True}, {"fused": True}):
                with self.subTest(dtype=dtype, **options):
                    losses = self.losses(model, inputs, "cuda", dtype, **options)
                    assert_close(losses, expected, rtol=tolerance, atol=0)

    def test_layers_that_would_use_cudnn_or_fused_attention(self):
        torch.manual_seed(0)
        inputs = torch.randn(3, 2, 4)
        attention = nn.TransformerEncoderLayer(4, 2, 8, dropout=0)
        for model in (nn.LSTM(4, 4, 2), nn.GRU(4, 4), nn.RNN(4, 4), attention):
            with self.subTest(model):
                expected = self.losses(model, inputs, "cpu")
                assert_close(self.losses(model, inputs, "cuda"), expected, rtol=1e-3, atol=0)
        image, grid = torch.rand(1, 1, 3, 3), torch.rand(1, 2, 2, 2)
        assert_close(
            nn.functional.grid_sample(image.cuda(), grid.cuda(), align_corners=True).cpu(),
            nn.functional.grid_sample(image, grid, align_corners=True),
        )

    def test_an_overflow_skips_the_step(self):
        weight = nn.Parameter(torch.ones(1, device="cuda"))
        scaler = torch.amp.GradScaler()
        scaler.scale((weight.half() * 100).float().sum()).backward()
        scaler.step(torch.optim.SGD([weight], 1))
        scaler.update()
        self.assertEqual((weight.item(), scaler.get_scale()), (1, 32768))


class OtherLibraries(unittest.TestCase):
    def test_an_op_that_is_defined_late(self):
        x = torch.ones(2, device="cuda:1")
        library = torch.library.Library("late", "DEF")
        library.define("total(Tensor a, Tensor b) -> Tensor")
        library.impl("total", lambda a, b: torch.from_numpy(a.numpy() + b.numpy()), "CPU")
        library.impl("total", lambda a, b: self.fail("its CUDA kernel ran"), "CUDA")
        assert_close(torch.ops.late.total(x, x), x * 2)
        with self.assertRaisesRegex(RuntimeError, "same device"):
            torch.ops.late.total(x, x.cpu())

    @unittest.skipUnless(importlib.util.find_spec("torchvision"), "torchvision is not installed")
    def test_torchvision(self):
        boxes = torch.tensor([[0.0, 0, 4, 4], [0, 0, 4, 5], [6, 6, 8, 8]], device="cuda")
        scores = torch.tensor([0.5, 0.9, 0.1], device="cuda")
        from torchvision.ops import nms

        assert_close(nms(boxes, scores, 0.5), torch.tensor([1, 2], device="cuda"))


class Limits(unittest.TestCase):
    def test_a_foreign_kernel_is_named(self):
        with self.assertRaisesRegex(RuntimeError, "spin_kernel.* cannot be simulated"):
            torch.cuda._sleep(1)
        self.assertEqual(torch.ones(1, device="cuda").item(), 1)

    def test_cublas(self):
        with self.assertRaisesRegex(RuntimeError, "cuBLAS cannot be simulated"):
            torch.cuda.current_blas_handle()

    def test_the_driver(self):
        driver = ctypes.CDLL("libcuda.so.1")
        text = ctypes.c_char_p()
        driver.cuGetErrorString(driver.cuModuleLoadData(None, None), ctypes.byref(text))
        self.assertIn(b"cuModuleLoadData cannot be simulated", text.value)

    def in_group(self, backend):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        torch.distributed.init_process_group(
            backend, f"file://{folder}/store", world_size=1, rank=0
        )
        self.addCleanup(torch.distributed.destroy_process_group)

    def test_nccl_is_refused(self):
        self.in_group("nccl")
        with self.assertRaisesRegex(RuntimeError, "NCCL cannot be simulated"):
            torch.distributed.all_reduce(torch.ones(1, device="cuda"))

    def test_gloo_works(self):
        self.in_group("gloo")
        gathered = [torch.zeros(2, device="cuda")]
        torch.distributed.all_gather(gathered, torch.ones(2, device="cuda"))
        self.assertEqual(gathered[0].tolist(), [1, 1])

    def test_a_host_read_dies_with_the_gpu_and_the_line(self):
        result = run_python(
            "import ctypes, torch\n"
            "assert torch.cuda.device_count() == 2 and not torch.cuda.is_initialized()\n"
            "x = torch.ones(4, device='cuda:1')\n"
            "ctypes.c_float.from_address(x.data_ptr()).value\n"
        )
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertRegex(result.stderr, r"(?s)memory of cuda:1.*line 4")

    def test_a_process_without_libtorch_is_left_alone(self):
        with open("/proc/self/maps") as maps:
            runtime = next(line.split()[-1] for line in maps if "libcudart.so" in line)
        code = (
            f"import ctypes; ctypes.CDLL({runtime!r}, ctypes.RTLD_GLOBAL)\n"
            "count = ctypes.c_int()\n"
            "print(ctypes.CDLL(None).cudaGetDeviceCount(ctypes.byref(count)), count.value)\n"
        )
        plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        expected = subprocess.check_output([sys.executable, "-c", code], env=plain, text=True)
        result = run_python(code)
        self.assertEqual((result.stdout, result.stderr), (expected, ""))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    unittest.main()
