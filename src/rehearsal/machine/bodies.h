// atguard's own kernels, run on the host over the grids that a GPU would get.
#pragma once

#include <optional>
#include <string_view>

#include "cuda/kernel.h"
#include "src/rehearsal/machine/streams.h"

namespace atguard::rehearsal {

ATGUARD_API void launch_body(Stream stream, int64_t blocks, const kernels::Kernel& kernel);

/// Copies the body that a kernel takes as its argument.
using BodyReader = kernels::Kernel (*)(const void* argument);
/// Null unless the mangled name is that of one of atguard's kernels.
BodyReader body_reader_for(const char* kernel_name);

std::string demangled(const char* name);

}  // namespace atguard::rehearsal
