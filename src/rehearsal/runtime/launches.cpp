// What nvcc's generated code calls. atguard's own kernels run, and all others are refused.
#include <array>
#include <atomic>
#include <unordered_map>

#include "src/rehearsal/machine/bodies.h"
#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/runtime/functions.h"
#include "src/rehearsal/runtime/oracle.h"

namespace atguard::rehearsal {
namespace {

constinit std::atomic<bool> skipping{false};

struct Registered {
  const char* name = "of unknown name";
  BodyReader read_body = nullptr;
};
/// By the address of the kernel's stub on the host.
using Registry = Exclusive<std::unordered_map<const void*, Registered>>;

void** register_binary() {
  static constinit void* handle = nullptr;
  return &handle;
}

void register_function(void** /*binary*/, const void* stub, char* /*symbol*/, const char* name) {
  const Registered kernel{name, body_reader_for(name)};
  (*Registry{})[stub] = kernel;
}

void nothing_to_do() {}
char module_is_ready() { return 1; }

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared;
  cudaStream_t stream;
};

/// A kernel's arguments are evaluated after its configuration, and may launch kernels themselves.
struct Configurations {
  std::array<Configuration, 16> stack;
  size_t depth;
};
thread_local Configurations configurations;

unsigned push_configuration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations.stack.at(configurations.depth++) = {grid, block, shared, stream};
  return 0;
}

cudaError_t pop_configuration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
  const Configuration& top = configurations.stack.at(--configurations.depth);
  std::tie(*grid, *block, *shared, *stream) = std::tie(top.grid, top.block, top.shared, top.stream);
  return cudaSuccess;
}

cudaError_t get_kernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}

CudaFailure refusal_of_kernel(const void* stub) {
  const std::string name = demangled((*Registry{})[stub].name);
  constexpr size_t kLongest = 200;
  return refusal_of("the kernel " + name.substr(0, kLongest) +
                    (name.size() > kLongest ? "..." : ""));
}

void launch_kernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t /*shared*/,
                   cudaStream_t handle) {
  const Stream stream = stream_of(handle);
  require(stream.gpu == current_gpu(), Code::InvalidHandle);
  const int64_t blocks = int64_t{grid.x} * grid.y * grid.z;
  const int64_t threads = int64_t{block.x} * block.y * block.z;
  require(blocks > 0 && threads > 0 && threads <= 1024, Code::InvalidConfiguration);
  if (const BodyReader read_body = (*Registry{})[stub].read_body) {
    require(threads == kernels::kBlockThreads, Code::InvalidConfiguration);
    return launch_body(stream, blocks, read_body(arguments[0]));
  }
  if (skipping) return enqueue(stream, nothing_to_do);
  const CudaFailure failure = refusal_of_kernel(stub);
  remember_failed_launch(failure);
  throw CudaFailure{failure};
}

void launch_configured(const cudaLaunchConfig_t* launch, const void* stub, void** arguments) {
  launch_kernel(stub, out(launch).gridDim, launch->blockDim, arguments, launch->dynamicSmemBytes,
                launch->stream);
}

// ATen sizes some launches by these, so they have answers while its kernels are skipped.
void require_skipping(const void* stub) {
  if (!skipping) throw refusal_of_kernel(stub);
}

void get_kernel_attributes(cudaFuncAttributes* attributes, const void* stub) {
  require_skipping(stub);
  out(attributes) = {};
  attributes->ptxVersion = attributes->binaryVersion = 90;
  attributes->maxThreadsPerBlock = 1024;
  attributes->numRegs = 32;
}

void set_kernel_attribute(const void* stub, cudaFuncAttribute /*attribute*/, int /*value*/) {
  require_skipping(stub);
}

template <class... Flags>
void get_occupancy(int* blocks, const void* stub, int /*threads*/, size_t /*shared*/,
                   Flags... /*flags*/) {
  require_skipping(stub);
  out(blocks) = 2;
}

}  // namespace

void skip_foreign_kernels(bool on) { skipping = on; }
bool is_oracle() { return skipping; }

Functions launch_functions() {
  using Launch = Simulated<decltype(::cudaLaunchKernel), launch_kernel>;
  return {ATGUARD_PLAIN(__cudaRegisterFatBinary, register_binary),
          ATGUARD_PLAIN(__cudaRegisterFunction, register_function),
          ATGUARD_PLAIN(__cudaRegisterVar, nothing_to_do),
          ATGUARD_PLAIN(__cudaRegisterHostVar, nothing_to_do),
          ATGUARD_PLAIN(__cudaRegisterManagedVar, nothing_to_do),
          ATGUARD_PLAIN(__cudaRegisterUnifiedTable, nothing_to_do),
          ATGUARD_PLAIN(__cudaRegisterFatBinaryEnd, nothing_to_do),
          ATGUARD_PLAIN(__cudaUnregisterFatBinary, nothing_to_do),
          ATGUARD_PLAIN(__cudaInitModule, module_is_ready),
          ATGUARD_PLAIN(__cudaPushCallConfiguration, push_configuration),
          ATGUARD_PLAIN(__cudaPopCallConfiguration, pop_configuration),
          ATGUARD_PLAIN(__cudaGetKernel, get_kernel),
          ATGUARD_PLAIN(__cudaLaunchKernel, Launch::call),
          ATGUARD_SIMULATED(cudaLaunchKernel, launch_kernel),
          ATGUARD_SIMULATED(cudaLaunchCooperativeKernel, launch_kernel),
          ATGUARD_SIMULATED(cudaLaunchKernelExC, launch_configured),
          ATGUARD_SIMULATED(cudaFuncGetAttributes, get_kernel_attributes),
          ATGUARD_SIMULATED(cudaFuncSetAttribute, set_kernel_attribute),
          ATGUARD_SIMULATED(cudaOccupancyMaxActiveBlocksPerMultiprocessor, get_occupancy<>),
          ATGUARD_SIMULATED(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
                            get_occupancy<unsigned>)};
}

}  // namespace atguard::rehearsal
