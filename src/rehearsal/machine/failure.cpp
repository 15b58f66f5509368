#include "src/rehearsal/machine/failure.h"

namespace atguard::rehearsal {

Wording wording_of(Code code) {
  switch (code) {
    case Code::Success:
      return {"cudaSuccess", "no error"};
    case Code::InvalidValue:
      return {"cudaErrorInvalidValue", "invalid argument"};
    case Code::OutOfMemory:
      return {"cudaErrorMemoryAllocation", "out of memory"};
    case Code::Forked:
      return {"cudaErrorInitializationError", "initialization error"};
    case Code::InvalidConfiguration:
      return {"cudaErrorInvalidConfiguration", "invalid configuration argument"};
    case Code::InvalidDevice:
      return {"cudaErrorInvalidDevice", "invalid device ordinal"};
    case Code::InvalidHandle:
      return {"cudaErrorInvalidResourceHandle", "invalid resource handle"};
    case Code::IllegalState:
      return {"cudaErrorIllegalState", "the operation cannot be performed in the present state"};
    case Code::NotReady:
      return {"cudaErrorNotReady", "device not ready"};
    case Code::Assert:
      return {"cudaErrorAssert", "device-side assert triggered"};
    case Code::AlreadyRegistered:
      return {"cudaErrorHostMemoryAlreadyRegistered",
              "part or all of the requested memory range is already mapped"};
    case Code::NotRegistered:
      return {"cudaErrorHostMemoryNotRegistered",
              "pointer does not correspond to a registered memory region"};
    case Code::NotSimulated:
      return {"cudaErrorNotSupported", "operation not supported"};
    case Code::CaptureUnsupported:
      return {"cudaErrorStreamCaptureUnsupported",
              "operation not permitted when stream is capturing"};
    case Code::CaptureInvalidated:
      return {"cudaErrorStreamCaptureInvalidated",
              "operation failed due to a previous error during capture"};
    case Code::CaptureMerge:
      return {"cudaErrorStreamCaptureMerge",
              "operation would result in a merge of separate capture sequences"};
    case Code::CaptureUnmatched:
      return {"cudaErrorStreamCaptureUnmatched",
              "capture was not ended in the same stream as it began"};
    case Code::CaptureUnjoined:
      return {"cudaErrorStreamCaptureUnjoined", "capturing stream has unjoined work"};
    case Code::CaptureIsolation:
      return {"cudaErrorStreamCaptureIsolation",
              "dependency created on uncaptured work in another stream"};
    case Code::CaptureImplicit:
      return {"cudaErrorStreamCaptureImplicit",
              "operation would make the legacy stream depend on a capturing blocking stream"};
    case Code::CapturedEvent:
      return {"cudaErrorCapturedEvent",
              "operation not permitted on an event last recorded in a capturing stream"};
    case Code::CaptureWrongThread:
      return {"cudaErrorStreamCaptureWrongThread",
              "attempt to terminate a thread-local capture sequence from another thread"};
  }
  return {"unrecognized error code", "unrecognized error code"};
}

CudaFailure::CudaFailure(Code code, const std::string& detail)
    : runtime_error(wording_of(code).text +
                    (" (rehearsed" + (detail.empty() ? "" : ": " + detail) + ")")),
      code_(code) {}

}  // namespace atguard::rehearsal
