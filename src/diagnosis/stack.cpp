#include "src/diagnosis/stack.h"

#include <unwind.h>

#include <unordered_map>

namespace atguard {
namespace {

constexpr size_t kMaxFrames = 56;
constexpr size_t kMaxStacks = 1024;

/// A return address fixes the size of its caller's frame, and so where the next one lies. So a
/// stack that starts at the same depth, and holds the same addresses in the same places, is the
/// same.
struct Stack {
  ReturnAddresses addresses;
  /// How far above the start of the stack each address was stored.
  std::vector<ptrdiff_t> heights;

  [[gnu::no_sanitize_address, gnu::no_sanitize_thread]] bool starts_at(void* const* start) const {
    for (size_t i = 0; i < heights.size(); ++i) {
      if (start[heights[i]] != addresses[i]) return false;
    }
    return true;
  }
};

/// A static object's destructor may call an op after the thread's own objects have gone.
constinit thread_local bool thread_is_ending = false;

/// By where they start.
struct Seen : std::unordered_multimap<void* const*, std::shared_ptr<Stack>> {
  ~Seen() { thread_is_ending = true; }
};

struct Walk {
  void* const* start;
  Stack& stack;
  /// Every frame so far lies on the stack that the walk began on, above the one before.
  bool one_stack = true;
};

_Unwind_Reason_Code note_frame(_Unwind_Context* frame, void* data) {
  constexpr ptrdiff_t kMaxFrameWords = 1 << 15;
  auto& [start, stack, one_stack] = *static_cast<Walk*>(data);
  auto* const address = reinterpret_cast<void*>(_Unwind_GetIP(frame));
  // The frame address given is that of the callee, whose call pushed the return address below it.
  const ptrdiff_t height = reinterpret_cast<void* const*>(_Unwind_GetCFA(frame)) - 1 - start;
  if (address == nullptr) return _URC_END_OF_STACK;
  if (height < 0 && stack.heights.empty()) return _URC_NO_REASON;
  const ptrdiff_t step = height - (stack.heights.empty() ? 0 : stack.heights.back());
  one_stack &= step >= 0 && step < kMaxFrameWords;
  stack.addresses.push_back(address);
  stack.heights.push_back(height);
  return stack.addresses.size() < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

[[gnu::noinline]] std::shared_ptr<const ReturnAddresses> return_addresses() {
  thread_local Seen seen;

  auto* const start = static_cast<void* const*>(__builtin_frame_address(0));
  if (!thread_is_ending) {
    for (auto [entry, end] = seen.equal_range(start); entry != end; ++entry) {
      if (entry->second->starts_at(start)) return {entry->second, &entry->second->addresses};
    }
  }
  const auto stack = std::make_shared<Stack>();
  Walk walk{start, *stack};
  _Unwind_Backtrace(note_frame, &walk);
  // Where calls do not push their return address, no stack is ever remembered.
  if (!thread_is_ending && walk.one_stack && stack->starts_at(start)) {
    if (seen.size() == kMaxStacks) seen.clear();
    seen.emplace(start, stack);
  }
  return {stack, &stack->addresses};
}

}  // namespace atguard
