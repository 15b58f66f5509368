// Registers every hook, once, as the library loads. Registering is unsafe while other threads
// dispatch, so a Guard only flips a flag.
#include <atguard/op_table.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/version.h>

#include <deque>
#include <map>
#include <sstream>

#include "src/hooks/observers.h"
#include "src/hooks/typed_hook.h"
#include "src/rules/rule.h"
#include "src/support/stop.h"

namespace atguard {

Op::Op(const c10::OperatorHandle& handle, const Rule* rule, std::string name)
    : handle(handle), rule(rule), name(std::move(name)), overrides(handle) {
  for (const c10::Argument& argument : handle.schema().arguments()) {
    if (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) {
      written.push_back(static_cast<int>(keys.size()));
    }
    keys.push_back(Name::hash(argument.name()));
  }
}

namespace {

using c10::DispatchKey;

bool require_matching_libtorch() {
  const uint64_t loaded = aoti_torch_abi_version();
  const uint64_t major = loaded >> 56;
  const uint64_t minor = loaded >> 48 & 0xFF;
  if (major == TORCH_VERSION_MAJOR && minor == TORCH_VERSION_MINOR) return true;
  stop_or_raise(c10::str("this build is for LibTorch ", TORCH_VERSION, ", but LibTorch ", major,
                         '.', minor,
                         " is loaded. Build atguard against the LibTorch that the program uses.")
                    .c_str());
  return false;
}

struct Listing {
  const Rule* rule;
  bool composite;
  bool parts_check;
};

/// By qualified name, without the overload.
std::map<std::string, Listing> listed_ops() {
  std::map<std::string, Listing> listed;
  for (const Rule& rule : all_rules()) {
    std::istringstream names{std::string{rule.ops}};
    for (std::string name; names >> name;) {
      const bool parts_check = name.starts_with('~');
      const bool composite = parts_check || name.starts_with('+');
      if (composite) name.erase(0, 1);
      listed[name.find(':') == std::string::npos ? "aten::" + name : name] = {&rule, composite,
                                                                              parts_check};
    }
  }
  return listed;
}

/// A list counts as two.
int count_tensors(const c10::FunctionSchema& schema) {
  int count = 0;
  for (const c10::Argument& argument : schema.arguments()) {
    const c10::Type& type = *argument.type();
    if (type.isSubtypeOf(*c10::OptionalType::ofTensor())) ++count;
    if (type.isSubtypeOf(*c10::ListType::ofTensors())) count += 2;
    if (type.isSubtypeOf(*c10::ListType::ofOptionalTensors())) count += 2;
  }
  return count;
}

/// Some overloads take as a number what the rule checks as a tensor.
bool has_tensor_to_check(const c10::FunctionSchema& schema) {
  return count_tensors(schema) > 0 &&
         std::ranges::none_of(schema.arguments(), [](const c10::Argument& argument) {
           return (argument.name() == "p" || argument.name() == "std") &&
                  argument.type()->kind() == c10::FloatType::Kind;
         });
}

/// Boxing makes two arguments that are one tensor into two objects, which these ops can tell.
bool minds_boxing(const c10::OperatorName& name) {
  return name.overload_name == "out" &&
         (name.name == "aten::addr" || name.name == "aten::resize_as");
}

class Hooks {
 public:
  Hooks() {
    if (!require_matching_libtorch()) return;
    install_observers();
    const std::map<std::string, Listing> listed = listed_ops();
    for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
      const auto handle = c10::Dispatcher::singleton().findSchema(name);
      if (!handle) continue;
      const auto found = listed.find(name.name);
      const bool composite =
          handle->hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
          (!handle->hasKernelForDispatchKey(DispatchKey::CPU) ||
           (found != listed.end() && is_overridden(*handle, DispatchKey::CPU)));
      if (found != listed.end() && found->second.composite == composite &&
          has_tensor_to_check(handle->schema())) {
        guard(*handle, found->second);
      } else if (name.name.starts_with("aten::") && !composite && !minds_boxing(name) &&
                 !handle->hasKernelForDispatchKey(DispatchKey::BackendSelect) &&
                 count_tensors(handle->schema()) >= 2) {
        const Op& op =
            ops_.emplace_back(*handle, nullptr, name.name.substr(name.name.rfind(':') + 1));
        hook(op, DispatchKey::BackendSelect, Entry::BelowAutograd);
      }
    }
  }

  const std::deque<Op>& ops() const { return ops_; }

 private:
  void guard(const c10::OperatorHandle& handle, const Listing& listing) {
    const Rule& rule = *listing.rule;
    const char* suffix = handle.operator_name().name.ends_with('_') ? "_" : "";
    Op& op = ops_.emplace_back(handle, &rule, std::string{rule.name} + suffix);
    op.composite = listing.composite;
    if (op.composite && !listing.parts_check) {
      op.without_work = &idle_ops_.emplace_back(
          c10::Dispatcher::singleton().findSchemaOrThrow("aten::alias", ""), &rule, op.name);
      for (const DispatchKey key :
           {DispatchKey::FuncTorchDynamicLayerFrontMode, DispatchKey::Python}) {
        put(op, key, wrapper_hook(op, key));
      }
    }
    if (op.composite) {
      // Outside inference mode a composite op never gets as far as BackendSelect.
      hook(op, DispatchKey::AutogradCPU, Entry::Composite);
      hook(op, DispatchKey::AutogradCUDA, Entry::Composite);
    }
    if (!handle.hasKernelForDispatchKey(DispatchKey::BackendSelect) ||
        is_overridden(handle, DispatchKey::BackendSelect)) {
      return hook(op, DispatchKey::BackendSelect, Entry::BelowAutograd);
    }
    // A sparse constructor uses that key itself. It has no backend kernels, so those keys are free.
    for (const DispatchKey key :
         {DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::SparseCPU, DispatchKey::SparseCUDA,
          DispatchKey::SparseCsrCPU, DispatchKey::SparseCsrCUDA}) {
      hook(op, key, Entry::Composite);
    }
  }

  void hook(const Op& op, DispatchKey key, Entry entry) {
    std::optional<torch::CppFunction> typed = typed_hook(op, entry);
    put(op, key, typed ? std::move(*typed) : boxed_hook(op, entry));
  }

  /// A kernel that the program has put at that key stays.
  void put(const Op& op, DispatchKey key, torch::CppFunction kernel) {
    if (op.handle.hasKernelForDispatchKey(key)) return;
    const std::string name = c10::toString(op.handle.operator_name());
    const std::string space = name.substr(0, name.find(':'));
    torch::Library& library =
        libraries_.try_emplace({space, key}, torch::Library::IMPL, space, key, __FILE__, __LINE__)
            .first->second;
    library.impl(name.c_str(), std::move(kernel));
  }

  std::deque<Op> ops_;
  std::deque<Op> idle_ops_;
  std::map<std::pair<std::string, DispatchKey>, torch::Library> libraries_;
};

/// Never destroyed: other threads may dispatch while the process exits.
const Hooks* const hooks = new Hooks;

const char* describe(Deferral deferral) {
  if (deferral == Deferral::NeverWaits) return "no wait";
  return deferral == Deferral::Throws ? "waits and throws" : "waits, except in a graph";
}

}  // namespace

std::vector<GuardedOp> guarded_ops() {
  std::vector<GuardedOp> table;
  for (const Rule& rule : all_rules()) {
    std::vector<std::string> overloads;
    for (const Op& op : hooks->ops()) {
      if (op.rule == &rule) overloads.push_back(c10::toString(op.handle.operator_name()));
    }
    std::ranges::sort(overloads);
    table.push_back({rule.name, rule.legal.words, rule.kernel.words, describe(rule.deferral),
                     std::move(overloads)});
  }
  return table;
}

}  // namespace atguard
