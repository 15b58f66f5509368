// The simulated CUDA runtime, called directly.
#include <ATen/detail/CUDAHooksInterface.h>
#include <cuda_runtime.h>

#include <future>

#include "src/rehearsal/controls.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

class RehearsalRuntime : public testing::Test {
 protected:
  void SetUp() override {
    EXPECT_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    EXPECT_CUDA(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    EXPECT_CUDA(cudaEventCreate(&event));
    EXPECT_CUDA(cudaMalloc(&device, 1));
    EXPECT_CUDA(cudaMallocHost(&pinned, 1));
    *pinned = 0;
  }
  void TearDown() override {
    rehearsal::hold_back(false);
    EXPECT_CUDA(cudaFree(device));
    EXPECT_CUDA(cudaFreeHost(pinned));
    cudaGetLastError();
  }

  void fill(char value, cudaStream_t on) const {
    EXPECT_CUDA(cudaMemsetAsync(device, value, 1, on));
  }
  void fetch(cudaStream_t on) const {
    EXPECT_CUDA(cudaMemcpyAsync(pinned, device, 1, cudaMemcpyDeviceToHost, on));
  }

  /// @returns how the capture of `work` ended.
  cudaError_t captured(const std::function<void()>& work,
                       cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    EXPECT_CUDA(cudaStreamBeginCapture(stream, mode));
    work();
    return cudaStreamEndCapture(stream, &graph);
  }

  cudaStream_t stream = nullptr;
  cudaStream_t other = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  char* device = nullptr;
  char* pinned = nullptr;
};

TEST_F(RehearsalRuntime, HeldWorkRunsInTheOrderThatEventsGive) {
  rehearsal::hold_back(true);
  fill(7, stream);
  EXPECT_CUDA(cudaEventRecord(event, stream));
  fill(8, stream);
  EXPECT_CUDA(cudaStreamWaitEvent(other, event));
  fetch(other);
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_EQ(*pinned, 0);
  EXPECT_CUDA(cudaStreamSynchronize(other));
  EXPECT_EQ(*pinned, 7);
  EXPECT_CUDA(cudaEventQuery(event));
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
}

TEST_F(RehearsalRuntime, TheDefaultStreamWaitsForBlockingStreams) {
  cudaStream_t blocking = nullptr;
  EXPECT_CUDA(cudaStreamCreate(&blocking));
  rehearsal::hold_back(true);
  fill(7, blocking);
  char value = 0;
  EXPECT_CUDA(cudaMemcpy(&value, device, 1, cudaMemcpyDeviceToHost));
  EXPECT_EQ(value, 7);
}

TEST_F(RehearsalRuntime, AReplayRecordsAnExternalEventAndOutlivesItsGraph) {
  std::promise<void> destroyed;
  EXPECT_CUDA(captured([&] {
    fill(7, stream);
    fetch(stream);
    EXPECT_CUDA(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
  }));
  cudaUserObject_t watcher = nullptr;
  EXPECT_CUDA(cudaUserObjectCreate(
      &watcher, &destroyed, [](void* flag) { static_cast<std::promise<void>*>(flag)->set_value(); },
      1, cudaUserObjectNoDestructorSync));
  EXPECT_CUDA(cudaGraphRetainUserObject(graph, watcher, 1, cudaGraphUserObjectMove));
  cudaGraphExec_t executable = nullptr;
  EXPECT_CUDA(cudaGraphInstantiate(&executable, graph));
  EXPECT_CUDA(cudaGraphDestroy(graph));

  rehearsal::hold_back(true);
  EXPECT_CUDA(cudaGraphLaunch(executable, other));
  EXPECT_CUDA(cudaGraphExecDestroy(executable));
  const std::future<void> gone = destroyed.get_future();
  EXPECT_EQ(gone.wait_for(std::chrono::seconds{0}), std::future_status::timeout);
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_EQ(*pinned, 0);
  EXPECT_CUDA(cudaEventSynchronize(event));
  EXPECT_EQ(*pinned, 7);
  EXPECT_EQ(gone.wait_for(std::chrono::minutes{1}), std::future_status::ready);
}

TEST_F(RehearsalRuntime, UnsafeCallsFollowTheModesOfTheCaptureAndTheThread) {
  constexpr auto kGlobal = cudaStreamCaptureModeGlobal;
  constexpr auto kLocal = cudaStreamCaptureModeThreadLocal;
  constexpr auto kRelaxed = cudaStreamCaptureModeRelaxed;
  struct Row {
    cudaStreamCaptureMode capture;
    cudaStreamCaptureMode thread;
    bool forbidden_here;
    bool forbidden_elsewhere;
  };
  for (const Row& row : {Row{kGlobal, kGlobal, true, true}, Row{kGlobal, kLocal, true, false},
                         Row{kGlobal, kRelaxed, false, false}, Row{kLocal, kGlobal, true, false},
                         Row{kRelaxed, kGlobal, false, false}}) {
    for (const std::launch where : {std::launch::deferred, std::launch::async}) {
      const bool here = where == std::launch::deferred;
      SCOPED_TRACE(c10::str("capture ", row.capture, ", thread ", row.thread, ", here ", here));
      const bool forbidden = here ? row.forbidden_here : row.forbidden_elsewhere;
      const auto ask = [&] {
        cudaStreamCaptureMode mode = row.thread;
        cudaThreadExchangeStreamCaptureMode(&mode);
        EXPECT_EQ(cudaEventQuery(event),
                  forbidden ? cudaErrorStreamCaptureUnsupported : cudaSuccess);
        cudaThreadExchangeStreamCaptureMode(&mode);
      };
      EXPECT_EQ(captured([&] { std::async(where, ask).get(); }, row.capture),
                forbidden ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
    }
  }
}

TEST_F(RehearsalRuntime, SomeCallsVoidEvenARelaxedCapture) {
  const std::pair<std::function<cudaError_t()>, cudaError_t> calls[] = {
      {[] { return std::async(std::launch::async, cudaDeviceSynchronize).get(); },
       cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaStreamSynchronize(stream); }, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaEventRecord(event, other), cudaStreamWaitEvent(stream, event); },
       cudaErrorStreamCaptureIsolation},
      {[&] { return cudaEventRecord(event, stream), cudaEventQuery(event); },
       cudaErrorCapturedEvent},
  };
  for (const auto& call : calls) {
    EXPECT_EQ(captured([&] { EXPECT_EQ(call.first(), call.second); }, cudaStreamCaptureModeRelaxed),
              cudaErrorStreamCaptureInvalidated);
    EXPECT_EQ(graph, nullptr);
  }
}

TEST_F(RehearsalRuntime, AStreamThatJoinsACaptureMustBeWaitedFor) {
  const auto wait = [&](cudaStream_t waiting, cudaStream_t awaited) {
    EXPECT_CUDA(cudaEventRecord(event, awaited));
    EXPECT_CUDA(cudaStreamWaitEvent(waiting, event));
  };
  const auto branch = [&] {
    wait(other, stream);
    fill(7, other);
    fetch(stream);
  };
  EXPECT_EQ(captured(branch), cudaErrorStreamCaptureUnjoined);
  EXPECT_CUDA(captured([&] {
    branch();
    wait(stream, other);
    cudaStreamCaptureStatus status{};
    size_t dependencies = 0;
    cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, nullptr, nullptr, &dependencies);
    EXPECT_EQ(dependencies, 2);
  }));
}

TEST_F(RehearsalRuntime, BadArgumentsAreErrors) {
  EXPECT_EQ(cudaMemset(device, 0, 2), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(pinned, device + 1, 1, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFree(pinned), cudaErrorInvalidValue);
  EXPECT_EQ(cudaHostRegister(pinned, 1, 0), cudaErrorHostMemoryAlreadyRegistered);
  EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  EXPECT_CUDA(cudaStreamDestroy(other));
  EXPECT_EQ(cudaStreamQuery(other), cudaErrorInvalidResourceHandle);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidResourceHandle);
  EXPECT_CUDA(cudaGetLastError());
}

TEST_F(RehearsalRuntime, AFullGpuStillPinsMemory) {
  void* more = nullptr;
  rehearsal::set_full(true);
  EXPECT_EQ(cudaMalloc(&more, 1), cudaErrorMemoryAllocation);
  EXPECT_CUDA(cudaMallocHost(&more, 1));
  rehearsal::set_full(false);
  EXPECT_CUDA(cudaFreeHost(more));
}

TEST_F(RehearsalRuntime, ACallThatIsNotSimulatedSaysSo) {
  cudaIpcMemHandle_t handle{};
  EXPECT_THAT(cudaGetErrorString(cudaIpcGetMemHandle(&handle, device)),
              HasSubstr("cudaIpcGetMemHandle cannot be simulated"));
}

TEST_F(RehearsalRuntime, TheResultOfAKernelThatDidNotRunCannotBeRead) {
  EXPECT_EQ(cudaLaunchKernel(this, 1, 1, nullptr, 0, stream), cudaErrorNotSupported);
  EXPECT_EQ(cudaMemcpy(pinned, device, 1, cudaMemcpyDeviceToHost), cudaErrorNotSupported);
  EXPECT_THROW(at::ones({1}, at::kCUDA), c10::Error);
  EXPECT_CUDA(cudaDeviceSynchronize());
}

TEST(RehearsalRuntimeDeathTest, CudaAndEachContextStartWithTheirFirstUse) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto show = [] {
    std::cerr << rehearsal::cuda_has_started() << at::detail::getCUDAHooks().hasPrimaryContext(0)
              << at::detail::getCUDAHooks().hasPrimaryContext(1) << ' ';
  };
  const auto use_second_gpu = [&] {
    std::cerr << rehearsal::cuda_has_started() << ' ';
    static_cast<void>(at::hasCUDA());
    show();
    at::ones({2}, c10::Device{"cuda:1"}).sum().item();
    show();
    std::_Exit(0);
  };
  EXPECT_EXIT(use_second_gpu(), testing::ExitedWithCode(0), "\n0 100 101 ");
}

}  // namespace
}  // namespace atguard::test
