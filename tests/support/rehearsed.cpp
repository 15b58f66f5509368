// The fixture's view of the rehearsal device, which the program may link, be given by LD_PRELOAD,
// or run without.
#include "src/rehearsal/controls.h"
#include "tests/support/fixture.h"

namespace atguard::rehearsal {

// NOLINTNEXTLINE(readability-redundant-declaration): this makes it null without the library.
[[gnu::weak]] void set_thread_order(ThreadOrder order);

}  // namespace atguard::rehearsal

namespace atguard::test {

bool rehearsed() { return &rehearsal::set_thread_order != nullptr; }

void vary_thread_order(int64_t seed) {
  if (rehearsed()) rehearsal::set_thread_order(static_cast<rehearsal::ThreadOrder>(seed % 3));
}

#ifdef ATGUARD_WITHOUT_RUNTIME
int64_t waits() { return rehearsal::host_waits(); }

std::function<void()> capture(const std::function<void()>& work) {
  return rehearsal::capture(work);
}
#endif

}  // namespace atguard::test
