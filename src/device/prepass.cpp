#include "src/device/prepass.h"

#include "src/device/launch.h"

namespace atguard::device {

Prepass::Prepass(std::string_view op, std::span<const Check> checks,
                 std::optional<CaptureId> capture)
    : op_(op),
      checks_(checks),
      stream_(current_stream(checks.front().values.device())),
      capture_(capture),
      slot_(capture ? acquire_slot_for_graph(device()) : acquire_slot(stream_)) {
  scan_.verdict = slot_.verdict;
  scan_.report = slot_.mapped_report;
  for (const Check& check : checks) {
    scan_.operands[scan_.operand_count] = make_operand(check, copies_[scan_.operand_count]);
    ++scan_.operand_count;
  }
  // A graph's slot always starts dirty, so every replay starts from a good verdict.
  if (std::exchange(slot_.dirty, false)) {
    *slot_.report = {0, 0, 0, {}, slot_.report->alarm};
    backend()->launch(stream_, 1, kernels::Reset{slot_.verdict});
  }
  summarized_ = launch_scan(stream_, scan_);
}

Prepass::~Prepass() {
  // A slot whose stream failed in mid-protocol is never used again.
  if (!deferred_) return;
  try {
    capture_ ? give_slot_to_graph(stream_, *capture_, slot_) : defer_slot(stream_, slot_);
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the capture's end reports it.
  }
}

void Prepass::gate(const Plan& plan, Action if_good, Action if_bad) const {
  launch_move(stream_, {slot_.verdict, if_good, if_bad}, plan);
}

std::unique_ptr<Failure> Prepass::wait(const Plan* then) {
  slot_.marker->set(stream_, /*captured=*/false);
  if (then != nullptr) gate(*then, then->action, Action::None);
  slot_.marker->wait();

  std::unique_ptr<Failure> failure;
  if (kernels::SystemAtomic<uint32_t>{slot_.report->flag}.load() != 0) {
    if (!summarized_) {
      launch_summary(stream_, scan_);
      slot_.marker->set(stream_, /*captured=*/false);
      slot_.marker->wait();
    }
    const kernels::Finding& finding = slot_.report->finding;
    failure = std::make_unique<Failure>(
        Failure{op_, Subject{checks_[finding.operand]}, finding, Origin::here()});
    slot_.dirty = true;
  }
  release_slot(stream_, slot_);
  return failure;
}

void Prepass::defer(const Recipient& recipient) {
  if (!summarized_) launch_summary(stream_, scan_);
  slot_.marker->set(stream_, capture_.has_value());
  slot_.op = op_;
  slot_.subjects.clear();
  for (const Check& check : checks_) slot_.subjects.emplace_back(check);
  slot_.origin = Origin::here();
  slot_.recipient = recipient;
  slot_.recipient.replay = capture_.has_value();
  deferred_ = true;
}

}  // namespace atguard::device
