#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "lab/results/report/run_entry.hpp"
#include "lab/results/saved/lock_name.hpp"
#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Cells : public Shell {
 protected:
  void sweep(const std::string& file, int status = 0) const {
    const Outcome outcome = run("cat >s.toml <<END\nduration = '2ms'\nwarm-up = 0\n" + file +
                                "\nEND\npvlab sweep s.toml --share-cpus --output s.json");
    ASSERT_EQ(outcome.status, status) << outcome.err;
  }
  [[nodiscard]] Outcome report(const std::string& flags) const {
    return run("pvlab report s.json --cells " + flags);
  }
  [[nodiscard]] Json cells(const std::string& flags) const {
    return Json::parse(report(flags + " --format json").out)["cells"];
  }
  [[nodiscard]] Json saved(const char* key) const { return Json::parse(contents("s.json"))[key]; }
};

TEST_F(Cells, AgreeWithTheStandings) {
  sweep("engine = 'sim'\nlock = ['tas', 'ticket', 'mcs']\nvcpus = [2, 4, 8]");
  for (const Json& standing : saved("standings")) {
    const Json all = cells(standing["lock"]);
    ASSERT_EQ(all.size(), 3U);
    const Json worst = *std::min_element(all.begin(), all.end(), [](const Json& a, const Json& b) {
      return a["ratio_to_best_other"] < b["ratio_to_best_other"];
    });
    EXPECT_EQ(worst["cell"], standing["worst_cell"]);
    EXPECT_EQ(worst["ratio_to_best_other"], standing["worst_ratio"]);
    EXPECT_NE(worst["best_other"], standing["lock"]);
    EXPECT_TRUE(worst["neighbour"]["lock"].is_null());
  }
}

TEST_F(Cells, AFailedLockHasNoRatioAndIsNoRival) {
  sweep("engine = 'sim'\nlock = ['tas', 'broken']\nvcpus = 4", 1);
  EXPECT_EQ(cells("broken")[0]["ranking"], "failed");
  EXPECT_TRUE(cells("broken")[0]["acquisitions_per_s"].is_null());
  EXPECT_EQ(cells("tas")[0]["ranking"], "unrivalled");
  EXPECT_TRUE(cells("tas")[0]["ratio_to_best_other"].is_null());
}

TEST_F(Cells, SimulatedOnesStandApartAndTitlesStayText) {
  sweep(R"(lock = ['tas', 'mcs']
vcpus = 1
[[group]]
engine = 'native'
[[group]]
title = "=1,\u001b[2J"
engine = 'sim')");
  const std::string table = report("TAS").out;
  EXPECT_THAT(table, AllOf(HasSubstr("tas in 1 real cell"), Not(HasSubstr("\x1b"))));
  EXPECT_LT(table.find("tas in 1 simulated cell"), table.find("tas in 1 real cell"));
  EXPECT_THAT(report("tas --format csv").out, HasSubstr("\n\"'=1,\\x1b[2J\",tas,true,ok,ranked,"));
}

TEST_F(Cells, ANeighbourIsComparedBesideTheReference) {
  sweep("engine = 'sim'\nlock = ['tas', 'ticket', 'mcs']\nneighbour-lock = 'mcs'\nvcpus = 2");
  const Json summary = saved("summary");
  const auto rate = [&](int row, int vm) {
    return summary[row]["vms"][vm]["acquisitions_per_s"]["mean"].get<double>();
  };
  const Json cell = cells("tas --reference mcs")[0];
  EXPECT_EQ(cell["acquisitions_per_s"], rate(0, 0));
  EXPECT_EQ(cell["ratio_to_best_other"], rate(0, 0) / std::max(rate(1, 0), rate(2, 0)));
  EXPECT_EQ(cell["neighbour"]["lock"], "mcs");
  EXPECT_EQ(cell["neighbour"]["ratio_to_reference"], rate(0, 1) / rate(2, 1));
  const Json usual = cells("mcs")[0];
  EXPECT_EQ(usual["neighbour"]["reference"], usual["best_other"]);
}

TEST_F(Cells, WhatMakesNoSenseIsRefused) {
  sweep("engine = 'sim'\nlock = ['tas', 'mcs']");
  for (const auto& [flags, cause] : {std::pair{"tsa", "Did you mean 'tas'?"},
                                     {"tas --format mail", "Use table, json or csv"},
                                     {"tas --output page.html", "Use table, json or csv"},
                                     {"tas --baseline s.json", "Give one of the two"},
                                     {"tas --reference mcs", "there are none"},
                                     {"tas --output s.json", "which this command reads"}}) {
    const Outcome outcome = report(flags);
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST(LockName, AFileIsKnownByTheEndOfItsPath) {
  const std::vector<std::string> names{"tas", "../a/my.hpp", "../b/my.hpp", "./own.hpp:n=2"};
  EXPECT_EQ(lock_named("./a/my.hpp", names), "../a/my.hpp");
  EXPECT_EQ(lock_named("m/own.hpp:n=2", names), "./own.hpp:n=2");
  EXPECT_THROW(lock_named("my.hpp", names), InputError);
  EXPECT_THROW(lock_named("c/my.hpp", names), InputError);
}

}  // namespace
}  // namespace pvlab
