#include "src/checked/verdicts.h"

#include "src/cpu/scan.h"
#include "src/device/backend.h"
#include "src/device/launch.h"
#include "src/device/prepass.h"
#include "src/guard/settings.h"

namespace atguard {
namespace {

std::optional<Failure> scan_on_host(std::string_view op, const Check& check) {
  std::optional<kernels::Finding> finding;
  if (check.values.is_cpu()) {
    finding = cpu::scan(check);
  } else {
    // A build without CUDA kernels is slower on a GPU, but no less safe.
    Check copy = check;
    copy.values = stored_values(check.values).cpu();
    finding = cpu::scan(copy);
  }
  if (!finding) return std::nullopt;
  return Failure{op, Subject{check}, *finding, Origin::here()};
}

void refuse_under_capture(std::string_view op, c10::Device device) {
  if (!backend()->capturing(device::current_stream(device))) return;
  TORCH_CHECK(false, "atguard: ", op,
              " would wait for its check, which a CUDA graph cannot capture. ",
              current_options().mode == Mode::Immediate
                  ? "Capture under a Guard with Mode::Deferred."
                  : "This call waits even in Mode::Deferred, so move it out of the graph.");
}

}  // namespace

bool on_device(const Check& check) { return !check.values.is_cpu() && backend() != nullptr; }

std::optional<Failure> await_verdict(std::string_view op, std::span<const Check> checks,
                                     const Plan* then) {
  while (!checks.empty()) {
    const c10::Device device = checks.front().values.device();
    size_t count = 1;
    std::optional<Failure> failure;
    if (on_device(checks.front())) {
      while (count < std::min<size_t>(checks.size(), kernels::kMaxOperands) &&
             checks[count].values.device() == device) {
        ++count;
      }
      refuse_under_capture(op, device);
      failure = device::Prepass{op, checks.first(count), /*capturing=*/false}.wait(then);
    } else {
      failure = scan_on_host(op, checks.front());
    }
    if (failure) return failure;
    checks = checks.subspan(count);
  }
  return std::nullopt;
}

}  // namespace atguard
