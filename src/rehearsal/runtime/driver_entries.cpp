// libcuda.so.1: every function of the driver.
#include "src/rehearsal/runtime/entry.h"

#include "driver_entries.inc"
