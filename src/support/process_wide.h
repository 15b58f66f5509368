#pragma once

#include <pthread.h>

#include <mutex>

namespace atguard {

/// Locked access to the one T of the process. The T is never destroyed, so threads and exit
/// handlers may use it to the end. Its mutex is held across fork, so a child finds it usable; a T
/// with `static constexpr bool kDropAfterFork` starts afresh there. While one is held, lock
/// only those that its T's constructor has used: fork takes the newest lock first.
template <class T>
class ProcessWide {
 public:
  ProcessWide() : lock_(instance().mutex) {}

  T* operator->() const { return instance().value; }
  T& operator*() const { return *instance().value; }

 private:
  struct Instance {
    std::mutex mutex;
    T* value = new T;
  };

  static Instance& instance() {
    static Instance* const only = [] {
      auto* const made = new Instance;
      pthread_atfork([] { instance().mutex.lock(); }, [] { instance().mutex.unlock(); }, &in_child);
      return made;
    }();
    return *only;
  }

  static void in_child() {
    if constexpr (requires { T::kDropAfterFork; }) instance().value = new T;
    instance().mutex.unlock();
  }

  std::lock_guard<std::mutex> lock_;
};

}  // namespace atguard
