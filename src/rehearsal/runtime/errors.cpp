// The runtime's last error, and its words for what cannot be simulated.
#include <array>
#include <cstdio>
#include <set>
#include <utility>

#include "src/rehearsal/loader.h"
#include "src/rehearsal/machine/devices.h"
#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/runtime/functions.h"
#include "src/rehearsal/runtime/oracle.h"

namespace atguard::rehearsal {
namespace {

/// Has no destructor, since LibTorch calls CUDA while threads end.
struct Errors {
  Code last = Code::Success;
  /// The latest failure, which the last error may have forgotten.
  Code described = Code::Success;
  std::array<char, 512> description{};
  bool launch_failed = false;

  void describe(const CudaFailure& failure) {
    described = failure.code();
    std::snprintf(description.data(), description.size(), "%s", failure.what());
  }
};

constinit thread_local Errors errors;

/// Programs keep these pointers.
const char* lasting(const std::string& text) {
  struct Texts : std::set<std::string> {};
  return Exclusive<Texts>{}->insert(text).first->c_str();
}

cudaError_t peek_at_last_error() { return static_cast<cudaError_t>(errors.last); }

cudaError_t get_last_error() {
  errors.launch_failed = false;
  return static_cast<cudaError_t>(std::exchange(errors.last, Code::Success));
}

const char* error_name(cudaError_t error) { return wording_of(static_cast<Code>(error)).name; }

const char* error_string(cudaError_t error) {
  const auto code = static_cast<Code>(error);
  if (code == Code::Success || code != errors.described) return wording_of(code).text;
  return lasting(errors.description.data());
}

/// The driver's codes are the runtime's.
int driver_error_name(cudaError_t error, const char** name) {
  *name = error_name(error);
  return 0;
}

int driver_error_string(cudaError_t error, const char** text) {
  *text = error_string(error);
  return 0;
}

// No handle to these libraries can exist, so each of their failures has this cause.
const char* cublas_error() { return "cuBLAS cannot be simulated (rehearsed)"; }
const char* cudnn_error() { return "cuDNN cannot be simulated (rehearsed)"; }
const char* nccl_error() { return "NCCL cannot be simulated (rehearsed)"; }

}  // namespace

cudaError_t status_of(void (*call)(void*), void* arguments) {
  try {
    start_cuda();
    load_ops();
    call(arguments);
    return cudaSuccess;
  } catch (const CudaFailure& failure) {
    if (failure.code() != Code::NotReady) {
      errors.describe(failure);
      errors.last = failure.code();
    }
    return static_cast<cudaError_t>(failure.code());
  }
}

CudaFailure refusal_of(const std::string& what) {
  struct Said : std::set<std::string> {};
  const std::string sentence = what + " cannot be simulated";
  if (!is_oracle() && Exclusive<Said>{}->insert(what).second) {
    std::fprintf(stderr, "atguard: rehearsal: %s\n", sentence.c_str());
  }
  return CudaFailure{Code::NotSimulated, sentence};
}

void refuse_function(const char* name) {
  const CudaFailure failure = refusal_of(name);
  errors.describe(failure);
  const std::string_view function = name;
  if (function.starts_with("__cuda") || function.starts_with("cudaLaunch")) {
    remember_failed_launch(failure);
  } else if (function.starts_with("cuda")) {
    errors.last = failure.code();
  }
}

void remember_failed_launch(const CudaFailure& failure) {
  errors.last = failure.code();
  errors.launch_failed = true;
}

void require_no_failed_launch() {
  if (errors.launch_failed) {
    throw CudaFailure{Code::NotSimulated, "an earlier kernel cannot be simulated, and has not run"};
  }
}

Functions error_functions() {
  return {ATGUARD_PLAIN(cudaPeekAtLastError, peek_at_last_error),
          ATGUARD_PLAIN(cudaGetLastError, get_last_error),
          ATGUARD_PLAIN(cudaGetErrorName, error_name),
          ATGUARD_PLAIN(cudaGetErrorString, error_string),
          ATGUARD_PLAIN(cuGetErrorName, driver_error_name),
          ATGUARD_PLAIN(cuGetErrorString, driver_error_string),
          ATGUARD_PLAIN(cublasGetStatusString, cublas_error),
          ATGUARD_PLAIN(_ZN2at4cuda4blas19_cublasGetErrorEnumE14cublasStatus_t, cublas_error),
          ATGUARD_PLAIN(cudnnGetErrorString, cudnn_error),
          ATGUARD_PLAIN(ncclGetErrorString, nccl_error),
          ATGUARD_PLAIN(ncclGetLastError, nccl_error)};
}

}  // namespace atguard::rehearsal
