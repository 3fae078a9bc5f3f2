#include "shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <string>

#include "errors.hpp"

namespace pvlab {

SharedLibrary::SharedLibrary(std::initializer_list<const char*> names, std::string_view remedy) {
  std::string first_error;
  for (const char* name : names) {
    handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
    if (first_error.empty()) {
      first_error = dlerror();  // NOLINT(concurrency-mt-unsafe): per thread in glibc and musl
    }
  }
  throw HostError(fmt::format("cannot load {}. {}", first_error, remedy));
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) {
    throw HostError(fmt::format(
        "an installed library lacks the function {}. Build pvlab again on this host.", name));
  }
  return address;
}

}  // namespace pvlab
