#pragma once

#include <initializer_list>
#include <string_view>

namespace pvlab {

// A library that is loaded when a run first needs it, so that other runs start without its cost.
// It stays loaded until the process ends.
class SharedLibrary {
 public:
  // Takes the first of `names` that loads. Throws HostError, ending in `remedy`, if none does.
  SharedLibrary(std::initializer_list<const char*> names, std::string_view remedy);

  // Throws HostError if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace pvlab
