// CPU tensors over the memory of simulated GPU tensors, for the length of one call.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <c10/util/SmallVector.h>

namespace atguard::rehearsal {

/// Keeps identity: one tensor or storage has one twin, and a twin maps back to its original.
class Twins {
 public:
  /// Fresh results go to `gpu`.
  explicit Twins(c10::DeviceIndex gpu) : gpu_(gpu) {}

  c10::IValue to_host(const c10::IValue& value);
  /// Gives the originals whatever new sizes and memory the op gave their twins.
  void write_back();
  c10::IValue to_device(const c10::IValue& value);

 private:
  template <class T>
  struct Pair {
    T original;
    T twin;
  };

  at::Tensor to_host(const at::Tensor& tensor);
  c10::Storage to_host(const c10::Storage& storage);
  at::Tensor to_device(const at::Tensor& tensor);
  c10::Storage to_device(const c10::Storage& storage);

  c10::DeviceIndex gpu_;
  c10::SmallVector<Pair<at::Tensor>, 6> tensors_;
  c10::SmallVector<Pair<c10::Storage>, 6> storages_;
};

}  // namespace atguard::rehearsal
