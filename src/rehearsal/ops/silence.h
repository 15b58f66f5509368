#pragma once

#include <c10/util/Exception.h>

namespace atguard::rehearsal {

/// Drops this thread's warnings, such as the one that replacing a kernel draws.
class Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}

  c10::WarningUtils::WarningHandlerGuard guard_{this};
};

}  // namespace atguard::rehearsal
