// What atguard asks of the CUDA runtime, be that the real one or the simulated one.
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/cuda.h>

#include "tests/support/fixture.h"
#include "tests/support/runtime_calls.h"

namespace atguard::test {
namespace {

ATGUARD_SUITE(Runtime, gpus());

TEST_P(Runtime, ASmallReadTakesTwoLaunchesAndWaitsOnlyIfImmediate) {
  const Tensor table = floats({1, 2});
  const Tensor index = longs({1});
  for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
    const Guard guard{{.mode = mode}};
    table.take(index);
    check();
    const RuntimeCalls calls = runtime_calls_in([&] { table.take(index); });
    EXPECT_EQ(calls.launches, 2);
    EXPECT_EQ(calls.waits, mode == Mode::Immediate ? 1 : 0);
  }
}

TEST_P(Runtime, CheckWaitsOnceForAGraphAndNeverForTheWholeGpu) {
  const Guard guard{{.mode = Mode::Deferred}};
  const Tensor table = floats({1, 2});
  const Tensor index = longs({1});
  const std::function<void()> replay = capture([&] {
    for (int call = 0; call < 100; ++call) table.take(index);
  });
  index.fill_(2);
  replay();
  const RuntimeCalls calls =
      runtime_calls_in([] { EXPECT_EQ(caught<IndexError>(check).later_errors(), 99); });
  EXPECT_LE(calls.waits, 1);
  EXPECT_EQ(calls.waits_for_a_gpu, 0);
}

TEST_P(Runtime, IndicesOutliveTheirUseOnASideStream) {
  const Tensor table = at::ones({4, 8}, device);
  const Tensor source = longs({1, 2});
  const auto active_blocks = [] {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(0).active[0].current;
  };
  c10::cuda::CUDACachingAllocator::emptyCache();
  std::optional<Indices> rows{std::in_place, source, 4};
  {
    const c10::cuda::CUDAStreamGuard side{c10::cuda::getStreamFromPool()};
    atguard::index_fill_(table, 0, *rows, 0);
  }
  // The allocator holds on to a block that another stream has used, until that stream has passed.
  const int64_t before = active_blocks();
  rows.reset();
  EXPECT_EQ(active_blocks(), before);
  synchronize(device);
  c10::cuda::CUDACachingAllocator::emptyCache();
  EXPECT_EQ(active_blocks(), before - 1);
}

TEST_P(Runtime, AFewEqualIndicesAreAddedInOrder) {
  const Tensor index = at::zeros({16}, at::device(device).dtype(at::kLong));
  const Tensor source = at::randn({16, 4096}).mul(at::logspace(0, 6, 16).unsqueeze(1)).to(device);
  const Tensor table = at::zeros({2, 4096}, device);
  const Tensor stock = table.index_add(0, index, source);
  for (int run = 0; run < 6; ++run) {
    vary_thread_order(run);
    EXPECT_TRUE(same(atguard::index_add(table, 0, index, source), stock));
  }
}

TEST_P(Runtime, GroupedProductsOfBfloat16AreStock) {
  const Tensor rows = at::randint(3, {64, 32}, at::kBFloat16).to(device);
  const Tensor experts = at::randint(3, {2, 32, 32}, at::kBFloat16).to(device).transpose(1, 2);
  const Tensor ends = longs({24, 64}).to(at::kInt);
  const Tensor stock = at::_grouped_mm(rows, experts, ends);
  for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
    const Guard guard{{.mode = mode}};
    EXPECT_TRUE(same(at::_grouped_mm(rows, experts, ends), stock));
    EXPECT_THROW((at::_grouped_mm(rows, experts, ends * 2), check()), IndexError);
  }
}

TEST_P(Runtime, CudnnsCtcLossIsStock) {
  if (rehearsed() || !torch::cuda::cudnn_is_available()) GTEST_SKIP() << "it needs cuDNN to run";
  const Tensor log_probs = at::randn({12, 2, 5}, device).log_softmax(2);
  const Tensor frames = longs({12, 12}).to(at::kInt);
  const Tensor lengths = longs({2, 1}).to(at::kInt);
  const auto loss = [&](int last) {
    const Tensor targets = longs({1, 2, last}).to(at::kInt);
    return std::get<0>(at::_cudnn_ctc_loss(log_probs, targets, frames, lengths, 0, true, false));
  };
  const Tensor stock = loss(4);
  for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
    const Guard guard{{.mode = mode}};
    EXPECT_TRUE(same(loss(4), stock));
    EXPECT_THROW((loss(5), check()), IndexError);
  }
}

}  // namespace
}  // namespace atguard::test
