// CPU tensors over the memory of simulated GPU tensors, for the length of one call.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <c10/util/SmallVector.h>

namespace atguard::rehearsal {

/// What a twin holds. Any but the first is memory of its own, for a trial that finds only the
/// sizes of an op's results.
enum class Contents : uint8_t { Shared, Zeros, Ones, Copied };

/// Keeps identity: one tensor or storage has one twin, and a twin maps back to its original.
class Twins {
 public:
  /// Fresh results go to `gpu`.
  explicit Twins(c10::DeviceIndex gpu, Contents contents = Contents::Shared)
      : gpu_(gpu), contents_(contents) {}

  std::vector<c10::IValue> to_host(c10::ArrayRef<c10::IValue> values);
  /// Gives the originals whatever new sizes and memory the op gave their twins.
  void write_back();
  c10::IValue to_device(const c10::IValue& value);

 private:
  struct TensorPair {
    at::Tensor original;
    at::Tensor twin;
  };
  struct StoragePair {
    c10::Storage original;
    c10::Storage twin;
    /// Where the twin's memory was before the op.
    const void* data;
  };

  at::Tensor to_host(const at::Tensor& tensor);
  c10::Storage to_host(const c10::Storage& storage, at::ScalarType dtype);
  at::Tensor to_device(const at::Tensor& tensor);
  c10::Storage to_device(const c10::Storage& storage);
  c10::DataPtr upload(const c10::Storage& host, c10::Device device) const;

  c10::DeviceIndex gpu_;
  Contents contents_;
  c10::SmallVector<TensorPair, 6> tensors_;
  c10::SmallVector<StoragePair, 6> storages_;
};

/// Applies `convert` to the tensors in a value, and leaves the caller's lists alone.
template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, const Convert& convert) {
  if (value.isTensor()) return value.toTensor().defined() ? convert(value.toTensor()) : value;
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  const c10::List<c10::IValue> list = value.toList().copy();
  for (size_t i = 0; i < list.size(); ++i) list.set(i, map_tensors(list.get(i), convert));
  return list;
}

}  // namespace atguard::rehearsal
