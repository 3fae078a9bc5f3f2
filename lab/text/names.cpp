#include "names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

std::string normalised(std::string_view typed) {
  std::string name = lowercase(trim(typed));
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view typed,
                                        std::span<const std::string> names) {
  constexpr std::size_t longer_than_any_name = 64;
  const std::string wanted = normalised(typed.substr(0, longer_than_any_name));
  std::optional<std::string> nearest;
  std::size_t least = std::max<std::size_t>(wanted.size() / 3, 1) + 1;
  for (const std::string& name : names) {
    const bool abbreviated = wanted.size() >= 3 && name.starts_with(wanted);
    const std::size_t distance = abbreviated ? 1 : edit_distance(wanted, name);
    if (distance < least && distance < name.size()) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::optional<std::size_t> find_name(std::string_view typed, std::span<const std::string> names) {
  const std::string wanted = normalised(typed);
  const auto found = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
    return normalised(name) == wanted;
  });
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<std::size_t>(found - names.begin()));
}

std::size_t index_of_name(std::string_view typed, std::span<const std::string> names,
                          std::string_view what) {
  if (const std::optional<std::size_t> index = find_name(typed, names)) {
    return *index;
  }
  const std::optional<std::string> nearest = nearest_name(typed, names);
  throw InputError(fmt::format("unknown {} {}.{} Choose from: {}.", what, in_quotes(typed),
                               nearest ? fmt::format(" Did you mean '{}'?", *nearest) : "",
                               join(names, ", ")));
}

}  // namespace pvlab
