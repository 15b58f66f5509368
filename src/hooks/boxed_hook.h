// The hook that fits every op, at the price of boxing its arguments.
#pragma once

#include <torch/library.h>

#include "src/rules/call.h"

namespace atguard {

/// Where a hook sits in the dispatcher, and so how it carries on from there.
enum class Entry : uint8_t {
  /// At BackendSelect: on to the backend's kernel.
  BelowAutograd,
  /// In place of an op that only calls others: on to that very code. Carrying on below autograd
  /// instead would give zero gradients under vmap and jvp.
  Composite,
};

/// A program's own CPU or CUDA kernel for a composite op takes the place of the op's parts.
inline bool has_whole_kernel(const Op& op, c10::DispatchKeySet keys) {
  const bool cuda = keys.has_backend(c10::BackendComponent::CUDABit);
  return keys.has_any(c10::autograd_dispatch_keyset) && op.overrides.of_op(cuda) &&
         op.handle.hasKernelForDispatchKey(cuda ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU);
}

inline c10::DispatchKeySet keys_after(const Op& op, Entry entry, c10::DispatchKeySet keys) {
  if (entry == Entry::BelowAutograd) return keys & kBackends;
  // The dispatcher files a composite kernel under the empty set too.
  return has_whole_kernel(op, keys) ? keys & c10::after_autograd_keyset : c10::DispatchKeySet{};
}

torch::CppFunction boxed_hook(const Op& op, Entry entry);

/// For the key of a transform or a mode, which may take a composite op apart before any other hook
/// sees it. Checks the call, and hands it to the kernel that `key` has now.
torch::CppFunction wrapper_hook(const Op& op, c10::DispatchKey key);

}  // namespace atguard
