#include "src/diagnosis/origins.h"

#include <ATen/core/ivalue.h>
#include <ATen/record_function.h>
#include <fmt/format.h>

#include <unordered_map>

#include "src/diagnosis/origin.h"
#include "src/support/process_wide.h"
#include "src/support/tensors_in.h"

namespace atguard {
namespace {

/// A copy to another device, shared by the records of its source and its result.
struct Transfer {
  Origin origin;
  c10::weak_intrusive_ptr<c10::StorageImpl> result;
  bool used = false;
};

/// One for each storage, so that views share it.
struct Record {
  /// Also keeps the address from being reused while it serves as a key.
  c10::weak_intrusive_ptr<c10::StorageImpl> storage;
  std::string op;
  Origin origin;
  std::shared_ptr<Transfer> from;
  std::shared_ptr<Transfer> last_to;
};

struct Trace {
  int users = 0;
  at::CallbackHandle callback = 0;
  std::unordered_map<const c10::StorageImpl*, Record> records;
  size_t sweep_at = 0;

  Record* find(const at::Tensor& tensor) {
    const auto found = records.find(tensor.storage().unsafeGetStorageImpl());
    return found == records.end() ? nullptr : &found->second;
  }

  Record& record(const c10::Storage& storage) {
    return records
        .try_emplace(storage.unsafeGetStorageImpl(),
                     Record{storage.getWeakStorageImpl(), {}, {}, nullptr, nullptr})
        .first->second;
  }

  void sweep() {
    if (records.size() < sweep_at) return;
    std::erase_if(records, [](const auto& entry) { return entry.second.storage.expired(); });
    sweep_at = 2 * records.size() + 64;
  }
};

/// Only the ops that the user calls are of interest, not those that they call.
thread_local int depth = 0;

struct Inputs : at::ObserverContext {
  std::vector<c10::Storage> storages;
};

std::unique_ptr<at::ObserverContext> before(const at::RecordFunction& call) {
  if (depth++ != 0) return nullptr;
  auto inputs = std::make_unique<Inputs>();
  for (const c10::IValue& input : call.inputs()) {
    for_each_tensor(input, [&](const at::Tensor& tensor, int /*item*/) {
      if (tensor.has_storage()) inputs->storages.push_back(tensor.storage());
    });
  }
  return inputs;
}

void after(const at::RecordFunction& call, at::ObserverContext* context) {
  if (--depth != 0) return;
  const std::vector<c10::Storage>& inputs = static_cast<Inputs*>(context)->storages;
  const std::string_view name = call.name();
  const Origin origin = Origin::here();

  const ProcessWide<Trace> trace;
  trace->sweep();
  for (const c10::Storage& input : inputs) {
    if (const auto& transfer = trace->record(input).from) transfer->used = true;
  }
  for (const c10::IValue& output : call.outputs()) {
    for_each_tensor(output, [&](const at::Tensor& tensor, int /*item*/) {
      if (!tensor.has_storage() || trace->find(tensor) != nullptr) return;
      Record& made = trace->record(tensor.storage());
      made.op = name.substr(name.rfind(':') + 1);
      made.origin = origin;
      if (made.op == "to" && !inputs.empty() && inputs[0].device() != tensor.device()) {
        made.from = std::make_shared<Transfer>(Transfer{origin, made.storage});
        trace->record(inputs[0]).last_to = made.from;
      }
    });
  }
}

}  // namespace

void start_tracing() {
  const ProcessWide<Trace> trace;
  if (trace->users++ != 0) return;
  trace->callback = at::addGlobalCallback(
      at::RecordFunctionCallback{before, after}.needsInputs(true).needsOutputs(true).scopes(
          {at::RecordScope::FUNCTION}));
}

void stop_tracing() {
  const ProcessWide<Trace> trace;
  if (--trace->users != 0) return;
  at::removeCallback(trace->callback);
  trace->records.clear();
}

History history_of(const at::Tensor& tensor) {
  std::string op;
  Origin made;
  std::optional<Origin> dropped;
  if (const ProcessWide<Trace> trace; tensor.has_storage() && trace->find(tensor) != nullptr) {
    const Record& record = *trace->find(tensor);
    op = record.op;
    made = record.origin;
    const auto& transfer = record.last_to;
    if (transfer && !transfer->used && transfer->result.expired()) dropped = transfer->origin;
  }
  History history;
  if (!op.empty()) {
    const std::string place = made.describe();
    history.made_by = place.empty() ? op : fmt::format("{} at {}", op, place);
  }
  if (dropped) history.dropped_transfer = dropped->describe();
  return history;
}

}  // namespace atguard
