#include "src/rehearsal/controls.h"
#include "tests/support/fixture.h"

namespace atguard::test {

bool rehearsed() { return true; }
int64_t waits() { return rehearsal::host_waits(); }
void vary_thread_order(int64_t seed) {
  rehearsal::set_thread_order(static_cast<rehearsal::ThreadOrder>(seed % 3));
}

std::function<void()> capture(const std::function<void()>& work) {
  return [graph = rehearsal::capture(work)] { rehearsal::replay(graph); };
}

}  // namespace atguard::test
