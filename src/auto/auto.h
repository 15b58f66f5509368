#pragma once

#include <atguard/detail/export.h>

/// In libatguard.so, for libatguard_auto.so: holds one Guard from now until the process exits.
extern "C" ATGUARD_API void atguard_hold_guard();
