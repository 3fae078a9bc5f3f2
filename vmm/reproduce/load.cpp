// Finding a study: one of studies/, which are part of the program, or a user's file.
#include <array>

#include "study_file.hpp"
#include "vmm/options/names.hpp"
#include "vmm/options/shipped_file.hpp"
#include "vmm/options/text_file.hpp"
#include "vmm/options/toml_file.hpp"

namespace pvlab::reproduce {
namespace {

constexpr std::array shipped_files{
#include "shipped_studies.inc"
};

}  // namespace

std::vector<std::string> shipped_study_names() { return names_of(shipped_files); }

StudyFile load_study(std::string_view typed) {
  const std::vector<std::string> names = shipped_study_names();
  if (names_a_file(typed, names)) {
    return parse_study(read_small_file(typed, largest_toml_bytes), typed);
  }
  const ShippedFile& file = shipped_files.at(index_of_name(typed, names, "study"));
  return parse_study(file.text, file.name);
}

}  // namespace pvlab::reproduce
