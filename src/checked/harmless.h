// Deferred mode for ops that run on ATen's kernels, which cannot be told to stop.
#pragma once

#include <span>

#include "src/device/prepass.h"
#include "src/rules/call.h"

namespace atguard {

/// Whether these checks can fail without the host having to know.
bool has_harmless_form(std::span<const Check> checks);

/// Runs ATen's kernel on copies of the checked arguments that a bad verdict has made harmless,
/// and after such a verdict undoes its writes and zero-fills its fresh results.
/// Without a `prepass`, the verdict is already known to be bad.
void run_harmless(Call& call, std::span<const Check> checks, device::Prepass* prepass);

/// After a bad verdict, fills a tensor with zeros.
void zero_if_bad(const Tensor& tensor, device::Prepass& prepass);

}  // namespace atguard
