#pragma once

#include "src/hooks/boxed_hook.h"

namespace atguard {

/// For the ops that programs call most: a hook that does not box, and so costs a tenth as much.
std::optional<torch::CppFunction> typed_hook(const Op& op, Entry entry);

}  // namespace atguard
