#include "src/device/backend.h"

namespace atguard {
namespace {

constinit Backend* installed = nullptr;

}  // namespace

Backend* backend() { return installed; }

void set_backend(Backend* backend) { installed = backend; }

}  // namespace atguard
