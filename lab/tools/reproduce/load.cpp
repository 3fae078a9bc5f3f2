// Finding a study: one of lab/data/studies/, which are part of the program, or a user's file.
#include <array>

#include "lab/text/names.hpp"
#include "lab/text/shipped_file.hpp"
#include "lab/text/text_file.hpp"
#include "lab/text/toml_file.hpp"
#include "study_file.hpp"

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
