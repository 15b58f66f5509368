// The few calls that LibTorch and atguard make past the runtime, to the driver and to NVML.
#include <cuda.h>
#include <dlfcn.h>

#include "src/rehearsal/machine/controls.h"
#include "src/rehearsal/machine/memory.h"
#include "src/rehearsal/runtime/functions.h"

namespace atguard::rehearsal {
namespace {

template <class Signature, auto Body>
struct Driver;

/// The driver neither starts by itself nor keeps a last error. Its codes are the runtime's.
template <auto Body, class... Arguments>
struct Driver<CUresult(Arguments...), Body> {
  static CUresult call(Arguments... arguments) {
    if (!cuda_has_started()) return CUDA_ERROR_NOT_INITIALIZED;
    try {
      Body(arguments...);
      return CUDA_SUCCESS;
    } catch (const CudaFailure& failure) {
      return static_cast<CUresult>(failure.code());
    }
  }
};

#define ATGUARD_DRIVER(name, body) \
  Function { #name, reinterpret_cast<void*>(&Driver<decltype(::name), body>::call) }

void already_started(unsigned /*flags*/) {}

void get_context_state(CUdevice gpu, unsigned* flags, int* active) {
  out(flags) = 0;
  out(active) = static_cast<int>(has_context(gpu));
}

void get_current_context(CUcontext* context) {
  const int gpu = current_gpu();
  out(context) =
      reinterpret_cast<CUcontext>(static_cast<uintptr_t>(has_context(gpu) ? gpu + 1 : 0));
}

/// Memory that CUDA does not know gets the attribute's null value.
void write_attribute(void* value, CUpointer_attribute attribute,
                     const std::optional<Allocation>& memory) {
  const bool managed = memory && memory->kind == Memory::Managed;
  const bool device = managed || (memory && memory->kind == Memory::Device);
  if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    const unsigned type = device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    out(static_cast<unsigned*>(value)) = memory ? type : 0;
  } else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    out(static_cast<int*>(value)) = memory ? memory->gpu : CU_DEVICE_INVALID;
  } else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
    out(static_cast<unsigned*>(value)) = managed ? 1 : 0;
  } else {
    throw refusal_of("pointer attribute " + std::to_string(attribute));
  }
}

void get_many_attributes(unsigned count, const CUpointer_attribute* attributes, void** values,
                         CUdeviceptr address) {
  const std::optional<Allocation> memory = allocation_of(reinterpret_cast<void*>(address));
  for (unsigned i = 0; i < count; ++i) write_attribute(values[i], attributes[i], memory);
}

void get_one_attribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const std::optional<Allocation> memory = allocation_of(reinterpret_cast<void*>(address));
  require(memory.has_value(), Code::InvalidValue);
  write_attribute(value, attribute, memory);
}

void get_entry_point(const char* name, void** function, unsigned /*version*/,
                     unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* result) {
  out(function) = dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
  if (result == nullptr) return;
  *result = *function == nullptr ? cudaDriverEntryPointSymbolNotFound : cudaDriverEntryPointSuccess;
}

int nvml_succeeds() { return 0; }

int nvml_count(unsigned* count) {
  *count = kGpus;
  return 0;
}

int nvml_handle(const char* bus_id, const void** handle) {
  *handle = bus_id;
  return 0;
}

int nvml_no_processes(void* /*handle*/, unsigned* count) {
  *count = 0;
  return 0;
}

}  // namespace

Functions driver_functions() {
  using Init = Simulated<cudaError_t(unsigned), already_started>;
  return {ATGUARD_PLAIN(cuInit, Init::call),
          ATGUARD_DRIVER(cuDevicePrimaryCtxGetState, get_context_state),
          ATGUARD_DRIVER(cuCtxGetCurrent, get_current_context),
          ATGUARD_DRIVER(cuPointerGetAttributes, get_many_attributes),
          ATGUARD_DRIVER(cuPointerGetAttribute, get_one_attribute),
          ATGUARD_SIMULATED(cudaGetDriverEntryPointByVersion, get_entry_point),
          ATGUARD_PLAIN(nvmlInit, nvml_succeeds),
          ATGUARD_PLAIN(nvmlInit_v2, nvml_succeeds),
          ATGUARD_PLAIN(nvmlDeviceGetCount_v2, nvml_count),
          ATGUARD_PLAIN(nvmlDeviceGetHandleByPciBusId_v2, nvml_handle),
          ATGUARD_PLAIN(nvmlDeviceGetComputeRunningProcesses, nvml_no_processes)};
}

}  // namespace atguard::rehearsal
