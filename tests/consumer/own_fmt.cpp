// Links an fmt of its own, and the two libraries that work by being loaded.
#include <ATen/ops/full.h>
#include <atguard/errors.h>
#include <fmt/core.h>

int main() {
  int unused = 0;  // An error, if atguard's warning flags have reached this project.
  const at::Tensor index = at::full({1}, 7, at::device(at::kCUDA).dtype(at::kLong));
  try {
    index.take(index);
  } catch (const atguard::IndexError& error) {
    fmt::print("refused {} on {}\n", error.value(), index.device().str());
  }
}
