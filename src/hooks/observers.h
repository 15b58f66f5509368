#pragma once

namespace atguard {

/// Hooks the few ops that have nothing to check, but that the engine must hear of, Guard or not.
void install_observers();

}  // namespace atguard
