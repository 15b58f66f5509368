// How a call on the simulated GPUs fails.
#pragma once

#include <atguard/detail/export.h>

#include <stdexcept>
#include <string>

namespace atguard::rehearsal {

/// The values are cudaError_t's.
enum class Code : uint16_t {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  Forked = 3,
  InvalidConfiguration = 9,
  InvalidDevice = 101,
  InvalidHandle = 400,
  IllegalState = 401,
  NotReady = 600,
  Assert = 710,
  AlreadyRegistered = 712,
  NotRegistered = 713,
  NotSimulated = 801,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureMerge = 902,
  CaptureUnmatched = 903,
  CaptureUnjoined = 904,
  CaptureIsolation = 905,
  CaptureImplicit = 906,
  CapturedEvent = 907,
  CaptureWrongThread = 908,
};

/// CUDA's name for a code, and its words.
struct Wording {
  const char* name;
  const char* text;
};
Wording wording_of(Code code);

class ATGUARD_API CudaFailure : public std::runtime_error {
 public:
  explicit CudaFailure(Code code, const std::string& detail = "");
  Code code() const { return code_; }

 private:
  Code code_;
};

inline void require(bool holds, Code code) {
  if (!holds) throw CudaFailure{code};
}

}  // namespace atguard::rehearsal
