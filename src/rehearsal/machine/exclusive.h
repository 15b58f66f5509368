#pragma once

#include <pthread.h>

#include <memory>
#include <mutex>

namespace atguard::rehearsal {

/// Locked access to the one T of the process, which is never destroyed. Programs call CUDA under
/// locks of their own, which they may also take around a fork, so a fork must not wait for this one
/// as it does for a ProcessWide. A child that finds it held starts with a fresh T.
template <class T>
class Exclusive {
 public:
  Exclusive() : lock_(instance().mutex) {}

  T* operator->() const { return &instance().value; }
  T& operator*() const { return instance().value; }

 private:
  struct Instance {
    std::mutex mutex;
    T value{};
  };

  static Instance& instance() {
    static Instance* const only = [] {
      made = new Instance;
      pthread_atfork(nullptr, nullptr, &in_child);
      return made;
    }();
    return *only;
  }

  static void in_child() {
    if (!std::unique_lock{made->mutex, std::try_to_lock}) std::construct_at(made);
  }

  /// For the child, which must not wait for a thread that was making it.
  static inline Instance* made = nullptr;

  std::lock_guard<std::mutex> lock_;
};

}  // namespace atguard::rehearsal
