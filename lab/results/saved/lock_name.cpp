#include "lock_name.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "lab/text/names.hpp"
#include "lab/text/text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

// From a slash on, without the steps that only say where the path starts.
std::string tail_of(std::string_view path) {
  while (path.starts_with("./") || path.starts_with("../") || path.starts_with('/')) {
    path.remove_prefix(path.find('/') + 1);
  }
  return "/" + std::string(path);
}

bool end_alike(std::string_view one, std::string_view other) {
  return tail_of(one).ends_with(tail_of(other)) || tail_of(other).ends_with(tail_of(one));
}

}  // namespace

std::string lock_named(const std::string& typed, std::span<const std::string> names) {
  if (std::ranges::find(names, typed) != names.end()) {
    return typed;
  }
  std::vector<std::string> files;
  std::ranges::copy_if(names, std::back_inserter(files), [&](const std::string& name) {
    return name.find('.') != std::string::npos && end_alike(name, typed);
  });
  if (files.size() > 1) {
    throw InputError(fmt::format("{} fits several locks. Choose from: {}.", in_quotes(typed),
                                 join(files, ", ")));
  }
  return files.empty() ? names[index_of_name(typed, names, "lock")] : files.front();
}

}  // namespace pvlab
