// libatguard_rehearsal.so takes effect by being loaded.
#include <cstdio>

#include "src/rehearsal/install.h"

namespace {

[[gnu::constructor]] void load() {
  atguard::rehearsal::install(atguard::rehearsal::Kernels::All);
  std::fputs("atguard: rehearsal: cuda:0 and cuda:1 are simulated on the CPU\n", stderr);
}

}  // namespace
