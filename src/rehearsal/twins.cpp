#include "src/rehearsal/twins.h"

#include <c10/core/CPUAllocator.h>

#include "src/rehearsal/generator.h"
#include "src/rehearsal/memory.h"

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

/// Applies `convert` to the tensors in a value, and leaves the caller's lists alone.
template <class Convert>
c10::IValue map_tensors(const c10::IValue& value, const Convert& convert) {
  if (value.isTensor()) return convert(value.toTensor());
  if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
  const c10::List<c10::IValue> list = value.toList().copy();
  for (size_t i = 0; i < list.size(); ++i) list.set(i, map_tensors(list.get(i), convert));
  return list;
}

}  // namespace

c10::IValue Twins::to_host(const c10::IValue& value) {
  if (value.isDevice() && value.toDevice().is_cuda()) return c10::Device{c10::kCPU};
  if (value.isStorage()) return to_host(value.toStorage());
  if (value.isGenerator() && value.toGenerator().defined())
    return host_generator(value.toGenerator());
  return map_tensors(value, [&](const Tensor& tensor) { return to_host(tensor); });
}

c10::IValue Twins::to_device(const c10::IValue& value) {
  return map_tensors(value, [&](const Tensor& tensor) { return to_device(tensor); });
}

Tensor Twins::to_host(const Tensor& tensor) {
  if (!tensor.defined()) return tensor;
  for (const auto& [original, twin] : tensors_) {
    if (original.is_same(tensor)) return twin;
  }
  Tensor twin = tensor;
  if (tensor.is_cuda())
    twin = tensor_like(tensor, to_host(tensor.storage()), c10::DispatchKey::CPU);
  tensors_.push_back({tensor, twin});
  return twin;
}

c10::Storage Twins::to_host(const c10::Storage& storage) {
  for (const auto& [original, twin] : storages_) {
    if (original.is_alias_of(storage)) return twin;
  }
  // Asking for mutable data gives a lazy clone its own memory before the op can write to it.
  c10::Storage twin{c10::Storage::use_byte_size_t{}, storage.sym_nbytes(),
                    c10::DataPtr{host_address(storage.mutable_data()), c10::kCPU},
                    c10::GetDefaultCPUAllocator(), storage.resizable()};
  storages_.push_back({storage, twin});
  return twin;
}

void Twins::write_back() {
  for (const auto& [original, twin] : storages_) {
    if (twin.data() != host_address(original.data())) {
      original.set_data_ptr_noswap(adopt(twin, original.device().index()));
    }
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
  if (!tensor.defined()) return tensor;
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
  for (const auto& [original, twin] : storages_) {
    if (twin.is_alias_of(storage)) return original;
  }
  c10::Storage adopted{c10::Storage::use_byte_size_t{}, storage.sym_nbytes(), adopt(storage, gpu_),
                       c10::GetAllocator(c10::kCUDA), /*resizable=*/true};
  storages_.push_back({adopted, storage});
  return adopted;
}

}  // namespace atguard::rehearsal
