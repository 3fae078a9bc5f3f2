#include "cpu_list.hpp"

#include <fmt/core.h>

#include "quantities.hpp"
#include "text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

bool contains(std::span<const HostCpu> cpus, HostCpu cpu) {
  return std::find(cpus.begin(), cpus.end(), cpu) != cpus.end();
}

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::vector<HostCpu> parse_cpu_list(std::string_view text, std::span<const HostCpu> allowed,
                                    std::string_view not_allowed) {
  constexpr Limits cpu_numbers{Unit::count, 0, 1'000'000};
  std::vector<HostCpu> cpus;
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    if (ends.size() > 2 || !is_number(ends.front()) || !is_number(ends.back())) {
      throw InputError(fmt::format("{} is not a CPU list. Write numbers and ranges, such as 0,2-3.",
                                   in_quotes(text)));
    }
    const u64 first = parse_quantity(ends.front(), cpu_numbers);
    const u64 last = parse_quantity(ends.back(), cpu_numbers);
    if (first > last) {
      throw InputError(
          fmt::format("the range {} runs backwards. Write {}-{}.", in_quotes(range), last, first));
    }
    for (u64 id = first; id <= last; ++id) {
      const HostCpu cpu{static_cast<u32>(id)};
      if (!contains(allowed, cpu)) {
        throw InputError(
            fmt::format("{} CPU {}. Choose from {}.", not_allowed, id, spell_cpu_list(allowed)));
      }
      if (contains(cpus, cpu)) {
        throw InputError(fmt::format(
            "CPU {} is listed twice. Name it once, and raise --vcpus to overcommit it.", id));
      }
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

std::string spell_cpu_list(std::span<const HostCpu> cpus) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0; first < cpus.size();) {
    std::size_t last = first;
    while (last + 1 < cpus.size() && number(cpus[last + 1]) == number(cpus[last]) + 1) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(number(cpus[first]))
                                   : fmt::format("{}-{}", number(cpus[first]), number(cpus[last])));
    first = last + 1;
  }
  return join(ranges, ",");
}

}  // namespace pvlab
