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

inline c10::DispatchKeySet keys_after(Entry entry, c10::DispatchKeySet keys) {
  constexpr c10::DispatchKeySet kBackends{c10::DispatchKeySet::FULL_AFTER,
                                          c10::DispatchKey::BackendSelect};
  // The dispatcher files a composite kernel under the empty set too.
  return entry == Entry::Composite ? c10::DispatchKeySet{} : keys & kBackends;
}

torch::CppFunction boxed_hook(const Op& op, Entry entry);

}  // namespace atguard
