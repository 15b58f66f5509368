// Getting a verdict to the host.
#pragma once

#include <span>

#include "src/diagnosis/failure.h"
#include "src/plan/plan.h"

namespace atguard {

/// Whether a check is scanned by a GPU kernel.
bool on_device(const Check& check);

/// Scans checks in order, wherever their tensors are, and waits if that is a GPU.
/// `then` is a plan on that GPU, which is carried out after a good verdict.
/// @returns null for a good verdict: an optional this large is slow even when empty.
/// @throws c10::Error rather than wait while a graph is being captured.
std::unique_ptr<Failure> await_verdict(std::string_view op, std::span<const Check> checks,
                                       const Plan* then = nullptr);

}  // namespace atguard
