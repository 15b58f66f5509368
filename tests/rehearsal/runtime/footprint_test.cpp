// What atguard's backend must leave alone, in states that only the simulated runtime can be put in.
#include <atguard/distributed.h>
#include <c10/cuda/CUDAGuard.h>

#include "src/rehearsal/controls.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

const c10::Device kSecondGpu{"cuda:1"};

/// In a process of its own, where CUDA has not started.
void expect_at_start(bool (*holds)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(holds() ? 0 : 1), testing::ExitedWithCode(0), "");
}

/// A group of one rank that, like NCCL, takes only GPU tensors. It notes where they were.
struct GpuGroup : c10d::Backend {
  struct Done : c10d::Work {
    bool wait(std::chrono::milliseconds /*timeout*/) override { return true; }
  };

  GpuGroup() : Backend(0, 1) {}
  // NOLINTNEXTLINE(readability-const-return-type): so it is declared.
  const std::string getBackendName() const override { return "nccl"; }
  c10::intrusive_ptr<c10d::Work> allreduce(std::vector<Tensor>& tensors,
                                           const c10d::AllreduceOptions& /*options*/) override {
    used = tensors.front().device();
    return c10::make_intrusive<Done>();
  }

  std::optional<c10::Device> used;
};

TEST(RehearsalFootprint, OnlyTheTensorsGpuIsTouched) {
  expect_at_start([] {
    const Tensor table = at::ones({2, 4}, kSecondGpu);
    const Tensor index = at::tensor({1L}).to(kSecondGpu);
    for (const Mode mode : {Mode::Immediate, Mode::Deferred}) {
      const Guard guard{{.mode = mode}};
      table.index_select(0, index);
      check();
    }
    atguard::from_blob(table.data_ptr(), {8}, kSecondGpu);
    return cuda_status() && rehearsal::has_context(1) && !rehearsal::has_context(0);
  });
}

TEST(RehearsalFootprint, FromBlobOnHostMemoryDoesNotStartCuda) {
  expect_at_start([] {
    std::array<float, 2> host{};
    return atguard::from_blob(host.data(), {2}).is_cpu() && !rehearsal::cuda_has_started();
  });
}

TEST(RehearsalFootprint, AFullGpuStillHasRoomForAVerdict) {
  expect_at_start([] {
    const Tensor table = at::ones({2}, at::kCUDA);
    const Tensor bad = at::tensor({2L}).cuda();
    rehearsal::set_full(true);
    return caught<IndexError>([&] { atguard::take(table, bad); }).value() == 2;
  });
}

TEST(RehearsalFootprint, ARankThatNeverSetItsDeviceReducesOnTheOneItUses) {
  expect_at_start([] {
    const Tensor weights = at::ones({2}, kSecondGpu);
    GpuGroup group;
    check(group);
    return group.used == kSecondGpu && !rehearsal::has_context(0);
  });
}

TEST(RehearsalFootprint, AGroupWithOnlyAGpuBackendReducesOnItsBoundDevice) {
  const auto backend = c10::make_intrusive<GpuGroup>();
  const auto group = c10::make_intrusive<c10d::ProcessGroup>(0, 1);
  group->setBoundDeviceId(kSecondGpu);
  group->setBackend(c10::kCUDA, c10d::ProcessGroup::BackendType::NCCL, backend);
  check(group);
  EXPECT_EQ(backend->used, kSecondGpu);
}

TEST(RehearsalFootprint, APinnedIndexIsJudgedAfterTheCopyThatFillsIt) {
  const Tensor table = at::tensor({5.F, 6.F}).cuda();
  const Guard guard;
  for (const auto& [stale, fresh] : {std::pair{9L, 1L}, {1L, 9L}}) {
    const Tensor index = at::tensor({stale}).pin_memory();
    const Tensor source = at::tensor({fresh}).cuda();
    rehearsal::hold_back(true);
    index.copy_(source, /*non_blocking=*/true);
    if (fresh == 1) {
      EXPECT_EQ(table.index({index}).item<float>(), 6);
    } else {
      EXPECT_EQ(caught<IndexError>([&] { table.index({index}); }).value(), 9);
    }
    rehearsal::hold_back(false);
  }
}

TEST(RehearsalFootprint, CheckDoesNotWaitForWorkThatWasQueuedLater) {
  const Tensor table = at::ones({2}, at::kCUDA);
  const Tensor index = at::tensor({1L}).cuda();
  const Guard guard{{.mode = Mode::Deferred}};
  const std::function<void()> replay = capture([&] { table.take(index); });
  const c10::cuda::CUDAStream other = c10::cuda::getStreamFromPool();
  const Indices rows{index, 2};
  rehearsal::hold_back(true);
  replay();
  {
    // It stands for a receive whose peer has yet to send.
    const c10::cuda::CUDAStreamGuard side{other};
    atguard::take(table, rows);
  }
  check();
  EXPECT_EQ(rehearsal::queued_kernels(other), 1);
  rehearsal::hold_back(false);
}

TEST(RehearsalFootprint, AKernelSkipsAnIndexThatWasRewrittenAfterItsScan) {
  const Tensor both = at::zeros({2, 4, 2}, at::kCUDA);
  const Tensor index = at::tensor({0L, 1L}).cuda();
  const Tensor spoiled = at::tensor({5L, (1L << 32) + 2}).cuda();
  const Tensor table = both[0];
  const c10::cuda::CUDAStream other = c10::cuda::getStreamFromPool();
  rehearsal::hold_back(true);
  {
    const c10::cuda::CUDAStreamGuard side{other};
    atguard::index_fill_(table, 0, index, 1);
  }
  ASSERT_EQ(rehearsal::queued_kernels(other), 1);
  index.copy_(spoiled).cpu();
  rehearsal::hold_back(false);
  EXPECT_FALSE(both.any().item<bool>());
}

}  // namespace
}  // namespace atguard::test
