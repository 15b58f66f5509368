// The names of the tensors in watched models.
#pragma once

#include <atguard/guard.h>

namespace atguard {

using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

struct Role {
  enum class Kind : uint8_t { Unknown, Member, Gradient };

  Kind kind = Kind::Unknown;
  /// The parameter or buffer that the tensor is, is a view of, or is the gradient of.
  std::string name;
};

void watch(const Guard* guard, const detail::NamedTensors& tensors);
void unwatch(const Guard* guard);
bool watching();
Role role_of(const at::Tensor& tensor);

}  // namespace atguard
