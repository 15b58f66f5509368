#include "src/rules/overrides.h"

#include <ATen/core/dispatch/OperatorEntry.h>

#include <cstring>

namespace atguard {
struct DispatchTable;
}

/// OperatorHandle befriends this template. Its own getComputedKernelForDispatchKey allocates, and
/// is not safe on several threads.
template <>
class c10::TypedOperatorHandle<atguard::DispatchTable> {
 public:
  static const KernelFunction& kernel(const OperatorHandle& op, DispatchKeySet keys) {
    return op.operatorDef_->op.lookup(keys);
  }
};

namespace atguard {
namespace {

/// A kernel starts with the addresses of its functor and of its boxed function.
uintptr_t identity_of(const c10::KernelFunction& kernel) {
  std::array<uintptr_t, 2> words{};
  static_assert(sizeof(c10::BoxedKernel) == sizeof(words));
  std::memcpy(words.data(), static_cast<const void*>(&kernel), sizeof(words));
  return (words[0] + 3 * words[1]) << 1;
}

struct Helper {
  std::string_view of;
  const char* name;
  const char* overload = "";
};

constexpr Helper kHelpers[] = {
    {"aten::embedding", "aten::embedding"},
    {"aten::embedding", "aten::index_select"},
    {"aten::embedding_dense_backward", "aten::embedding_dense_backward"},
    {"aten::embedding", "aten::gather", "out"},
    {"aten::index_select", "aten::gather", "out"},
    {"aten::index_add", "aten::scatter_add_"},
    {"aten::index_add_", "aten::scatter_add_"},
    {"aten::take_along_dim", "aten::gather"},
    {"aten::index_put", "aten::index_put_"},
    {"aten::index_put", "aten::_index_put_impl_"},
    {"aten::index_put_", "aten::_index_put_impl_"},
    {"aten::_index_put_impl", "aten::_index_put_impl_"},
    {"aten::index_fill", "aten::index_fill_", "int_Scalar"},
    {"aten::put", "aten::put_"},
};

}  // namespace

[[gnu::noinline]] bool is_overridden(const c10::OperatorHandle& op, c10::DispatchKey key) {
  // Each line reads "CPU: registered at FILE:LINE [kernel]".
  const std::string table = '\n' + op.dumpComputedTable();
  const size_t start = table.find(c10::str('\n', key, ": "));
  if (start == std::string::npos) return false;
  const std::string line = table.substr(start, table.find('\n', start + 1) - start);
  constexpr std::string_view kThisFile = __FILE__;
  constexpr std::string_view kOurSources = kThisFile.substr(0, kThisFile.rfind("rules/"));
  return line.find("aten/src/ATen/") == std::string::npos &&
         line.find(c10::str("registered at ", kOurSources)) == std::string::npos;
}

Overrides::Overrides(const c10::OperatorHandle& op) {
  ops_.emplace_back(op);
  for (const Helper& helper : kHelpers) {
    if (helper.of != op.operator_name().name) continue;
    const auto found = c10::Dispatcher::singleton().findSchemaOrThrow(helper.name, helper.overload);
    if (found != op) ops_.emplace_back(found);
  }
}

[[gnu::flatten]] bool Overrides::of_op_or_helpers(bool cuda) const {
  return std::ranges::any_of(ops_,
                             [&](const Watched& watched) { return watched.overridden(cuda); });
}

bool Overrides::Watched::overridden(bool cuda) const {
  using Table = c10::TypedOperatorHandle<DispatchTable>;
  constexpr c10::DispatchKeySet kCpu{c10::DispatchKey::CPU};
  constexpr c10::DispatchKeySet kCuda{c10::DispatchKey::CUDA};
  const uintptr_t kernel = identity_of(cuda ? Table::kernel(op, kCuda) : Table::kernel(op, kCpu));
  std::atomic<uintptr_t>& last = judged[cuda ? 1 : 0];
  uintptr_t known = last.load(std::memory_order_relaxed);
  if (known >> 1 != kernel >> 1) [[unlikely]] {
    const bool answer = is_overridden(op, cuda ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU);
    known = kernel | (answer ? 1 : 0);
    last.store(known, std::memory_order_relaxed);
  }
  return (known & 1) != 0;
}

}  // namespace atguard
