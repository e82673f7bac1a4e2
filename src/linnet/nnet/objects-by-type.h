#pragma once

#include <any>
#include <list>

namespace linnet {

/// At most one object of each type, made when it is first asked for. It lets a caller own memory
/// whose types only the components know. A copy has copies of the objects.
class ObjectsByType {
 public:
  template <typename T>
  T& Get() {
    for (std::any& object : objects_) {
      if (T* found = std::any_cast<T>(&object)) return *found;
    }
    return objects_.emplace_back().emplace<T>();
  }

 private:
  std::list<std::any> objects_;  // A list, so that an object stays where it is.
};

}  // namespace linnet
