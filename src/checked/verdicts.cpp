#include "src/checked/verdicts.h"

#include "src/cpu/scan.h"
#include "src/device/backend.h"
#include "src/device/launch.h"
#include "src/device/prepass.h"

namespace atguard {
namespace {

std::optional<kernels::Finding> scan_on_host(const Check& check) {
  if (check.values.is_cpu()) return cpu::scan(check);
  // A build without CUDA kernels is slower on a GPU, but no less safe.
  Check copy = check;
  copy.values = stored_values(check.values).cpu();
  return cpu::scan(copy);
}

void refuse_under_capture(std::string_view op, c10::Device device) {
  TORCH_CHECK(!backend()->capture_on(device::current_stream(device)), "atguard: ", op,
              " would wait for its check, which a CUDA graph cannot capture. Move it out of the "
              "graph.");
}

}  // namespace

bool on_device(const Check& check) { return !check.values.is_cpu() && backend() != nullptr; }

std::unique_ptr<Failure> await_verdict(std::string_view op, std::span<const Check> checks,
                                       const Plan* then) {
  for (size_t count = 1; !checks.empty(); checks = checks.subspan(std::exchange(count, 1))) {
    const Check& first = checks.front();
    if (!on_device(first)) {
      if (const auto finding = scan_on_host(first))
        return std::make_unique<Failure>(Failure{op, Subject{first}, *finding, Origin::here()});
      continue;
    }
    const c10::Device device = first.values.device();
    while (count < std::min<size_t>(checks.size(), kernels::kMaxOperands) &&
           checks[count].values.device() == device) {
      ++count;
    }
    refuse_under_capture(op, device);
    if (auto failure = device::Prepass{op, checks.first(count), std::nullopt}.wait(then))
      return failure;
  }
  return nullptr;
}

}  // namespace atguard
