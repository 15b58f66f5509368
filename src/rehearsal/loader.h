// libatguard_rehearsal.so needs nothing of LibTorch, so that any process can preload it. It loads
// its other parts, which lie beside it, only into a process that has LibTorch.
#pragma once

#include <string>
#include <vector>

namespace atguard::rehearsal {

/// The paths of the loaded libraries.
std::vector<std::string> loaded_libraries();
bool is_loaded(const std::string& file);
/// Loads a library from this one's folder, or ends the process.
void load_part(const char* file);

/// Whether this process has LibTorch. From the first yes on, its CUDA is simulated.
bool rehearsing();
/// Puts the twins in place of LibTorch's CUDA kernels, unless they are there.
void load_ops();

/// What the build's front needs before LibTorch first looks for CUDA.
void take_over_cuda();

}  // namespace atguard::rehearsal
