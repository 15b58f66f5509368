#pragma once

namespace atguard::rehearsal {

/// From here on, atguard's CUDA kernel bodies run on the host, over the grids that a GPU would get.
void install_backend();

}  // namespace atguard::rehearsal
