// atguard asks Linux for huge pages for a large result, and ATen does not. So that a race compares
// kernels, the benchmark asks for them for every large CPU tensor.
#pragma once

#include <memory>

namespace atguard::bench {

void give_everyone_huge_pages();

/// While what it returns lives, LibTorch allocates as it does in any other program.
std::shared_ptr<void> stock_allocation();

}  // namespace atguard::bench
