#include <atguard/guard.h>

#include "src/checked/deferred.h"
#include "src/diagnosis/origins.h"
#include "src/diagnosis/watched.h"
#include "src/guard/settings.h"

namespace atguard {

Guard::Guard(Options options) : options_(options) {
  if (options_.trace_origins) start_tracing();
  add_guard(this, options_);
}

Guard::~Guard() {
  if (const std::optional<ThreadId> thread = remove_guard(this)) print_uncollected(*thread);
  if (options_.trace_origins) stop_tracing();
  unwatch(this);
}

void Guard::watch_tensors(const detail::NamedTensors& tensors) const {
  atguard::watch(this, tensors);
}

}  // namespace atguard
