// Calls under a torch.func transform or a dispatch mode, or with lazily negated arguments.
#pragma once

#include "src/rules/call.h"

namespace atguard {

/// The keys of what stands between a call and its kernel, and may change either.
inline constexpr c10::DispatchKeySet kWrappers{
    c10::DispatchKey::Python,           c10::DispatchKey::Functionalize,
    c10::DispatchKey::FuncTorchBatched, c10::DispatchKey::FuncTorchGradWrapper,
    c10::DispatchKey::Batched,          c10::DispatchKey::ZeroTensor,
    c10::DispatchKey::Negative};

/// Whether a tensor has its elements in memory of its own, on the CPU or a GPU.
bool is_readable(const Tensor& tensor);

/// Checks a call of a composite op before its wrappers take it apart, and does none of its work.
/// No transform or mode sees the check. Values that exist only as a subclass are left unchecked.
void check_through_wrappers(const Call& call);

}  // namespace atguard
