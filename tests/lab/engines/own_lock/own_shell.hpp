// A shell in an empty folder, with an empty cache.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace pvlab {

template <class Base>
class WithEmptyCache : public Base {
 protected:
  // The script finds the source tree as $source, and options for a short run as $brief.
  [[nodiscard]] Outcome run(const std::string& script) const {
    return Base::run("export XDG_CACHE_HOME=$PWD/.cache source=" + shell_word(SOURCE_FOLDER) +
                     " brief='--vcpus 2 --duration 20ms --format json'\n" + script);
  }

  [[nodiscard]] nlohmann::json json_from(const std::string& script, int status = 0) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script << "\n" << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  void expect_refusal(const std::string& script, const std::string& words, int status = 2) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script << "\n" << outcome.err;
    EXPECT_THAT(outcome.err, testing::HasSubstr(words)) << script;
    EXPECT_EQ(outcome.out, "") << script;
  }
};

using OwnLockShell = WithEmptyCache<Shell>;
using OwnLockOnKvm = WithEmptyCache<ShellWithKvm>;

}  // namespace pvlab
