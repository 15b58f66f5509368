// How the simulated functions of the CUDA runtime are written and listed.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>
#include <vector>

#include "src/rehearsal/machine/failure.h"
#include "src/rehearsal/machine/streams.h"

namespace atguard::rehearsal {

struct Function {
  std::string_view name;
  void* address;
};
using Functions = std::vector<Function>;

Functions error_functions();
Functions device_functions();
Functions memory_functions();
Functions stream_functions();
Functions graph_functions();
Functions launch_functions();
Functions driver_functions();

/// Starts CUDA, runs a call, and makes its failure the thread's last error.
cudaError_t status_of(void (*call)(void*), void* arguments);

template <class Signature, auto Body>
struct Simulated;

/// Gives a body that throws CudaFailure the signature in CUDA's header.
template <auto Body, class... Arguments>
struct Simulated<cudaError_t(Arguments...), Body> {
  static cudaError_t call(Arguments... arguments) {
    auto bound = [&] { Body(arguments...); };
    return status_of([](void* erased) { (*static_cast<decltype(bound)*>(erased))(); }, &bound);
  }
};

#define ATGUARD_SIMULATED(name, body) \
  Function { #name, reinterpret_cast<void*>(&Simulated<decltype(::name), body>::call) }
/// For a body that reports for itself.
#define ATGUARD_PLAIN(name, body) \
  Function { #name, reinterpret_cast<void*>(&(body)) }

/// The place for a result.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr, Code::InvalidValue);
  return *pointer;
}

/// Says on stderr, once, that something cannot be simulated. @returns the failure to throw.
CudaFailure refusal_of(const std::string& what);
/// The same for a function that has no body. It also sets the runtime's last error.
void refuse_function(const char* name);
/// A launch returns nothing, so its failure is kept until the program asks for it. If it does not,
/// the copy or the wait that would deliver the kernel's results fails.
void remember_failed_launch(const CudaFailure& failure);
void require_no_failed_launch();

Stream stream_of(cudaStream_t handle);

}  // namespace atguard::rehearsal
