#include "cell_name.hpp"

#include "lab/options/switches.hpp"

namespace pvlab {

std::string current_cell_name(std::string name) {
  const std::string old_label = "switch=none";
  if (const std::size_t at = (" " + name + " ").rfind(" " + old_label + " ");
      at != std::string::npos) {
    name.replace(at, old_label.size(), std::string("switch=") + default_switches);
  }
  return name;
}

}  // namespace pvlab
