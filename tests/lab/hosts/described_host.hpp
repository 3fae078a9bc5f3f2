// A host that exists only as files under /proc and /sys.
#pragma once

#include <gmock/gmock.h>

#include <fstream>

#include "tests/support/scratch_folder.hpp"

namespace pvlab {

class DescribedHost : public testing::Test {
 protected:
  void put(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root() / file).parent_path());
    std::ofstream(root() / file) << text << "\n";
  }
  [[nodiscard]] const std::filesystem::path& root() const { return folder_.path(); }

 private:
  ScratchFolder folder_;
};

}  // namespace pvlab
