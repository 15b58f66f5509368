#pragma once

namespace atguard::rehearsal {

/// Puts the twins at the CUDA dispatch key, or gives ATen's ops their own kernels back.
void use_twins(bool on);

}  // namespace atguard::rehearsal
