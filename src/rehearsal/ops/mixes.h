// Which mixes of devices CUDA's kernels accept.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

namespace atguard::rehearsal {

class MixRule {
 public:
  explicit MixRule(const c10::FunctionSchema& schema);

  /// @returns the GPU that the op runs on. @throws c10::Error where CUDA would refuse.
  c10::DeviceIndex judge(c10::ArrayRef<c10::IValue> arguments) const;

  /// What an argument may be, besides on the op's device.
  enum class Freedom : uint8_t {
    None,
    /// A 0-dim CPU tensor, if no other argument is.
    OneScalar,
    /// A 0-dim CPU tensor.
    Scalar,
    /// A 0-dim tensor anywhere.
    Value,
    /// The same, unless the op runs on the CPU.
    ValueForGpu,
    /// Any CPU tensor.
    Host,
    Anywhere,
  };

 private:
  c10::FunctionSchema schema_;
  std::vector<Freedom> freedoms_;
};

}  // namespace atguard::rehearsal
