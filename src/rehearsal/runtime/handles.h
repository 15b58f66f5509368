#pragma once

#include <map>
#include <memory>

#include "src/rehearsal/machine/exclusive.h"
#include "src/rehearsal/machine/failure.h"

namespace atguard::rehearsal {

/// The objects behind one kind of handle, which is the object's address. A handle that was never
/// made, or has been destroyed, is an error.
template <class Handle, class Object>
class Handles {
 public:
  using Pointer = std::shared_ptr<Object>;

  static Handle add(Pointer object) {
    const Handle handle = handle_of(object.get());
    Table{}->emplace(handle, std::move(object));
    return handle;
  }

  static Handle handle_of(const Object* object) {
    return reinterpret_cast<Handle>(const_cast<std::remove_const_t<Object>*>(object));
  }

  static Pointer at(Handle handle) {
    const Table table;
    const auto found = table->find(handle);
    require(found != table->end(), Code::InvalidHandle);
    return found->second;
  }

  static void remove(Handle handle) {
    // The object outlives the lock.
    const Pointer object = at(handle);
    Table{}->erase(handle);
  }

 private:
  using Table = Exclusive<std::map<Handle, Pointer>>;
};

}  // namespace atguard::rehearsal
