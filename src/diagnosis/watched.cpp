#include "src/diagnosis/watched.h"

#include "src/support/process_wide.h"

namespace atguard {
namespace {

struct Member {
  const Guard* guard;
  std::string name;
  WeakTensor tensor;
};

using Members = ProcessWide<std::vector<Member>>;

bool shares_memory(const at::Tensor& a, const at::Tensor& b) {
  return a.defined() && (a.is_same(b) || (a.has_storage() && b.has_storage() && a.is_alias_of(b)));
}

}  // namespace

void watch(const Guard* guard, const detail::NamedTensors& tensors) {
  const Members members;
  std::erase_if(*members, [](const Member& member) { return member.tensor.expired(); });
  for (const auto& [name, tensor] : tensors) {
    members->push_back({guard, name, WeakTensor{tensor.getIntrusivePtr()}});
  }
}

void unwatch(const Guard* guard) {
  std::erase_if(*Members{}, [&](const Member& member) { return member.guard == guard; });
}

bool watching() { return !Members{}->empty(); }

Role role_of(const at::Tensor& tensor) {
  Role role;
  // A copy, because dropping a tensor may run any code, which must not happen under the lock.
  const std::vector<Member> members = *Members{};
  for (const Member& member : members) {
    const at::Tensor held{member.tensor.lock()};
    if (!held.defined()) continue;
    if (held.is_same(tensor)) return {Role::Kind::Member, member.name};
    if (shares_memory(held, tensor)) role = {Role::Kind::Member, member.name};
    if (held.is_leaf() && shares_memory(held.grad(), tensor)) {
      role = {Role::Kind::Gradient, member.name};
    }
  }
  return role;
}

}  // namespace atguard
