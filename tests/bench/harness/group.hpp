#pragma once

#include <map>
#include <string>

#include "comparison.hpp"

namespace pvlab::bench {

// What `./dev bench NAME` runs. `measure` throws HostError if this host cannot run it.
struct Group {
  std::string summary;
  Comparisons (*measure)();
};

inline std::map<std::string, Group>& groups() {
  static std::map<std::string, Group> all;
  return all;
}

// A group's file defines one of these.
struct Registration {
  Registration(const char* name, const char* summary, Comparisons (*measure)()) {
    groups()[name] = {summary, measure};
  }
};

}  // namespace pvlab::bench
