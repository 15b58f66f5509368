// Knows nothing of atguard, and starts a shell.
#include <ATen/ops/full.h>

#include <cstdlib>
#include <iostream>

#ifdef STANDARD
static_assert(__cplusplus / 100 % 100 == STANDARD, "the target's C++ standard has been changed");
#endif

int main() {
  const at::Tensor index = at::full({1}, 7, at::kLong);
  try {
    index.take(index);
  } catch (const c10::Error& error) {
    std::cout << "shell " << std::system("true") << ", " << error.msg() << '\n';
  }
}
