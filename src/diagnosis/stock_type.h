// Lets an error of ours also pass for the one that stock ATen throws in its place.
#pragma once

#include <atguard/errors.h>

#include "src/rules/check.h"

namespace atguard {

/// Throws `error` so that C++ handlers of its own types and of `stock` all catch it, and so that
/// Python raises it as `stock`. E is IndexError, ValueError or DeviceError.
template <class E>
[[noreturn]] void throw_in_place_of(StockType stock, const E& error);

/// For a handler of a c10::Error: the type of that error.
StockType type_of_caught_error();

}  // namespace atguard
