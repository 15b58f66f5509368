#include "src/device/prepass.h"

#include "src/device/backend.h"
#include "src/device/launch.h"

namespace atguard::device {

Prepass::Prepass(std::string_view op, std::span<const Check> checks, bool capturing)
    : op_(op),
      checks_(checks),
      stream_(current_stream(checks.front().values.device())),
      capturing_(capturing),
      slot_(acquire_slot(stream_)) {
  scan_.verdict = slot_.verdict;
  scan_.report = slot_.mapped_report;
  for (const Check& check : checks) {
    kernels::Operand operand = make_operand(check, copies_[scan_.operand_count]);
    operand.data = backend()->address(operand.data);
    scan_.operands[scan_.operand_count++] = operand;
  }
  if (slot_.dirty) *slot_.report = {};
  // In a graph, every replay must start from a good verdict.
  if (std::exchange(slot_.dirty, false) || capturing_) {
    backend()->launch(stream_, 1, kernels::Reset{slot_.verdict});
  }
  launch_scan(stream_, scan_);
}

Prepass::~Prepass() {
  // A slot whose stream failed in mid-protocol is never used again.
  if (!deferred_) return;
  try {
    summarize();
    if (capturing_) {
      keep_captured_slot(slot_);
    } else {
      slot_.event.record(stream_);
      defer_slot(slot_);
    }
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the stream's next use reports it.
  }
}

void Prepass::gate(const Plan& plan, Action if_good, Action if_bad) {
  launch_move(stream_, scan_, plan, if_good, if_bad);
  scan_.operand_count = 0;
}

void Prepass::summarize() {
  if (scan_.operand_count == 0) return;
  // A plan with no work in it, but enough rows to bring the threads that a summary can use.
  Plan idle{};
  idle.rank = 1;
  idle.row_bytes = 1;
  idle.sizes = {kernels::Summary::kMaxThreads, 1, 1, 1};
  gate(idle, Action::None, Action::None);
}

std::unique_ptr<Failure> Prepass::wait(const Plan* then) {
  slot_.event.record(stream_);
  if (then != nullptr) gate(*then, then->action, Action::None);
  backend()->wait(slot_.event);

  std::unique_ptr<Failure> failure;
  if (kernels::SystemAtomic<uint32_t>{slot_.report->flag}.load() != 0) {
    summarize();
    slot_.event.record(stream_);
    backend()->wait(slot_.event);
    const kernels::Finding& finding = slot_.report->finding;
    failure = std::make_unique<Failure>(
        Failure{op_, Subject{checks_[finding.operand]}, finding, Origin::here()});
    slot_.dirty = true;
  }
  release_slot(slot_);
  return failure;
}

void Prepass::defer() {
  slot_.op = op_;
  for (const Check& check : checks_) slot_.subjects.emplace_back(check);
  slot_.origin = Origin::here();
  deferred_ = true;
}

}  // namespace atguard::device
