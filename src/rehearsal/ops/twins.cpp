#include "src/rehearsal/ops/twins.h"

#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>

#include <cstring>

#include "src/rehearsal/machine/memory.h"

namespace atguard::rehearsal {
namespace {

using at::Tensor;

void copy_layout(const Tensor& from, const Tensor& to) {
  to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(),
                                                  from.storage_offset());
  to._set_conj(from.is_conj());
  to._set_neg(from.is_neg());
}

Tensor tensor_like(const Tensor& model, c10::Storage storage, c10::DispatchKey backend) {
  Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet{backend}, model.dtype());
  copy_layout(model, tensor);
  return tensor;
}

c10::Storage host_storage(const c10::Storage& model, c10::DataPtr data) {
  return {c10::Storage::use_byte_size_t{}, model.sym_nbytes(), std::move(data),
          c10::GetDefaultCPUAllocator(), model.resizable()};
}

c10::Storage trial_storage(const c10::Storage& model, at::ScalarType dtype, Contents contents) {
  c10::Storage storage =
      host_storage(model, c10::GetDefaultCPUAllocator()->allocate(model.nbytes()));
  if (model.nbytes() == 0) return storage;
  if (contents == Contents::Copied) {
    std::memcpy(storage.mutable_data(), host_address(model.data()), model.nbytes());
  } else {
    std::memset(storage.mutable_data(), 0, model.nbytes());
  }
  if (contents == Contents::Ones) at::empty({0}, dtype).set_(storage).fill_(1);
  return storage;
}

}  // namespace

std::vector<c10::IValue> Twins::to_host(c10::ArrayRef<c10::IValue> values) {
  std::vector<c10::IValue> twins;
  twins.reserve(values.size());
  for (const c10::IValue& value : values) {
    if (value.isDevice() && value.toDevice().is_cuda()) {
      twins.emplace_back(c10::Device{c10::kCPU});
    } else if (value.isStorage()) {
      twins.emplace_back(to_host(value.toStorage(), at::kByte));
    } else {
      twins.push_back(map_tensors(value, [&](const Tensor& tensor) { return to_host(tensor); }));
    }
  }
  return twins;
}

c10::IValue Twins::to_device(const c10::IValue& value) {
  return map_tensors(value, [&](const Tensor& tensor) { return to_device(tensor); });
}

Tensor Twins::to_host(const Tensor& tensor) {
  for (const auto& [original, twin] : tensors_) {
    if (original.is_same(tensor)) return twin;
  }
  Tensor twin = tensor;
  if (tensor.is_cuda()) {
    twin =
        tensor_like(tensor, to_host(tensor.storage(), tensor.scalar_type()), c10::DispatchKey::CPU);
  }
  tensors_.push_back({tensor, twin});
  return twin;
}

c10::Storage Twins::to_host(const c10::Storage& storage, at::ScalarType dtype) {
  for (const StoragePair& pair : storages_) {
    if (pair.original.is_alias_of(storage)) return pair.twin;
  }
  c10::Storage twin = contents_ == Contents::Shared
                          ? host_storage(storage, {host_address(storage.data()), c10::kCPU})
                          : trial_storage(storage, dtype, contents_);
  storages_.push_back({storage, twin, twin.data()});
  return twin;
}

c10::DataPtr Twins::upload(const c10::Storage& host, c10::Device device) const {
  const c10::DeviceGuard on_device{device};
  at::globalContext().lazyInitDevice(c10::kCUDA);
  c10::DataPtr data = c10::GetAllocator(c10::kCUDA)->allocate(host.nbytes());
  if (contents_ == Contents::Shared && host.nbytes() != 0) {
    std::memcpy(host_address(data.get()), host.data(), host.nbytes());
  }
  return data;
}

void Twins::write_back() {
  for (const auto& [original, twin, data] : storages_) {
    if (twin.data() != data) original.set_data_ptr_noswap(upload(twin, original.device()));
    if (original.nbytes() != twin.nbytes()) original.set_nbytes(twin.nbytes());
  }
  for (const auto& [original, twin] : tensors_) {
    if (!original.is_cuda()) continue;
    if (const c10::Storage storage = to_device(twin.storage());
        !storage.is_alias_of(original.storage())) {
      original.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
    }
    if (original.sizes() != twin.sizes() || original.strides() != twin.strides() ||
        original.storage_offset() != twin.storage_offset() ||
        original.is_conj() != twin.is_conj()) {
      copy_layout(twin, original);
    }
  }
}

Tensor Twins::to_device(const Tensor& tensor) {
  for (const auto& [original, twin] : tensors_) {
    if (twin.is_same(tensor)) return original;
  }
  TORCH_CHECK_NOT_IMPLEMENTED(
      tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested(),
      "atguard: the rehearsal device cannot simulate sparse, quantized or nested tensors");
  for (const auto& [original, twin] : tensors_) {
    if (!original.is_cuda() || !twin.is_alias_of(tensor)) continue;
    // A view is an inference tensor exactly if its base is.
    Tensor view = at::detail::make_tensor<c10::TensorImpl>(c10::TensorImpl::VIEW,
                                                           c10::Storage{original.storage()},
                                                           original.key_set(), tensor.dtype());
    copy_layout(tensor, view);
    return view;
  }
  Tensor fresh = tensor_like(tensor, to_device(tensor.storage()), c10::DispatchKey::CUDA);
  fresh._set_zero(tensor._is_zerotensor());
  return fresh;
}

c10::Storage Twins::to_device(const c10::Storage& storage) {
  for (const StoragePair& pair : storages_) {
    if (pair.twin.is_alias_of(storage)) return pair.original;
  }
  c10::DataPtr data = upload(storage, {c10::kCUDA, gpu_});
  c10::Storage fresh{c10::Storage::use_byte_size_t{}, storage.sym_nbytes(), std::move(data),
                     c10::GetAllocator(c10::kCUDA), /*resizable=*/true};
  storages_.push_back({fresh, storage, storage.data()});
  return fresh;
}

}  // namespace atguard::rehearsal
