#include <gmock/gmock.h>

#include "lab/options/selection.hpp"
#include "lab/text/cpu_list.hpp"
#include "lab/text/names.hpp"
#include "lab/text/quantities.hpp"
#include "lab/text/text.hpp"
#include "refusal.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;
using Refusals = std::vector<std::pair<std::string, std::string>>;

TEST(Times, AreReadAsPeopleWriteThem) {
  const std::vector<std::pair<std::string, Nanos>> cases{{"200ns", 200ns},
                                                         {"1us", 1us},
                                                         {"1\u00b5s", 1us},
                                                         {"1\u03bcs", 1us},
                                                         {"1\u039cS", 1us},
                                                         {"1.5 MS", 1500us},
                                                         {" 2 s ", 2s},
                                                         {"3\u00a0ms", 3ms},
                                                         {".5s", 500ms},
                                                         {"0.1ms", 100us},
                                                         {"0", 0ns},
                                                         {"0.0", 0ns},
                                                         {"1.000000001s", 1s + 1ns},
                                                         {"2.50000000000000000000000000us", 2500ns},
                                                         {"1.5h", 90min}};
  for (const auto& [text, time] : cases) {
    EXPECT_EQ(parse_time(text), time) << text;
  }
}

TEST(Times, AreRefusedWithTheCause) {
  const Refusals cases{{"200", "200ns, 200us, 200ms"},
                       {"", "is not a time"},
                       {"ms", "is not a time"},
                       {"1,5ms", "such as 1.5ms"},
                       {"1m", "is not a time"},
                       {"1e3us", "is not a time"},
                       {"0.5ns", "whole number of nanoseconds"},
                       {"-1ms", "out of range"},
                       {"9223372036854775808ns", "out of range"},
                       {"18446744073709551617ns", "out of range"},
                       {std::string(500, '9') + "h", "out of range"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal_of([&] { parse_time(one.first); }), HasSubstr(one.second)) << one.first;
  }
}

TEST(Limits, IncludeBothEnds) {
  EXPECT_EQ(parse_time("50us", 50us, 10s), 50us);
  EXPECT_EQ(parse_time("10s", 50us, 10s), 10s);
  EXPECT_THAT(refusal_of([] { parse_time("49999ns", 50us, 10s); }), HasSubstr("50us to 10s"));
  EXPECT_THROW(parse_time("10.000000001s", 50us, 10s), InputError);
}

TEST(Sizes, ArePowersOfTwoInEverySpelling) {
  for (const char* text : {"1536MiB", "1536M", "1536 mb", "1.5G", "1572864k"}) {
    EXPECT_EQ(parse_quantity(text, {Unit::bytes}), u64{1536} << 20U) << text;
  }
  EXPECT_THAT(refusal_of([] { parse_quantity("64", {Unit::bytes}); }), HasSubstr("64MiB"));
}

TEST(Counts, AreDecimalDigitsOnly) {
  EXPECT_EQ(parse_quantity("010", {}), 10);
  EXPECT_EQ(parse_quantity("18446744073709551615", {}), ~u64{0});
  for (const char* text : {"1.000", "1,000", "4k", "0x10", "-1", "18446744073709551616", "1 2"}) {
    EXPECT_THROW(parse_quantity(text, {}), InputError) << text;
  }
}

TEST(CpuLists, NameOnlyAllowedCpus) {
  const std::vector allowed{HostCpu{0}, HostCpu{2}, HostCpu{3}, HostCpu{8}};
  EXPECT_EQ(parse_cpu_list("0, 2 - 3,8", allowed), allowed);
  EXPECT_EQ(spell_cpu_list(parse_cpu_list("8,2,3", allowed)), "8,2-3");
  const Refusals cases{{"0-3", "CPU 1. Choose from 0,2-3,8"},
                       {"3-2", "Write 2-3"},
                       {"2,2-3", "listed twice"},
                       {"0,", "not a CPU list"},
                       {"-2", "not a CPU list"},
                       {"0-2-3", "not a CPU list"},
                       {"4294967296", "out of range"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal_of([&] { parse_cpu_list(one.first, allowed); }), HasSubstr(one.second));
  }
}

TEST(Names, GetASuggestionOnlyWhenOneIsClose) {
  const std::vector<std::string> names{"tas", "ticket", "qspinlock"};
  EXPECT_EQ(nearest_name("tikcet", names), "ticket");
  EXPECT_EQ(nearest_name("QSPIN", names), "qspinlock");
  EXPECT_EQ(nearest_name("mutex", names), std::nullopt);
}

Selection select_sample(std::string_view spec) {
  static const std::vector<CatalogueEntry> catalogue{
      {"numa-lock",
       "",
       {{{"scan", ParameterKind::choice, 0, 1, "one|busy", ""}, 1},
        {{"threshold", ParameterKind::time, 1000, 1'000'000'000, "", ""}, 1'000'000},
        {{"loops", ParameterKind::count, 0, 9, "", ""}, 3}}},
      {"plain"}};
  return select_from(catalogue, spec, "lock");
}

TEST(Specs, KeepDeclarationOrderAndDropDefaults) {
  const Selection chosen = select_sample(" NUMA_Lock : loops=3 : Threshold = 10 ms:scan=ONE");
  EXPECT_EQ(chosen.name, "numa-lock");
  EXPECT_EQ(chosen.values, (ParameterValues{0, 10'000'000, 3}));
  EXPECT_EQ(chosen.spec, "numa-lock:scan=one:threshold=10ms");
}

TEST(Specs, AreRefusedWithTheCause) {
  const Refusals cases{{"", "a name is missing"},
                       {"loops=3", "Join settings with colons"},
                       {"plain:loops=1", "has no parameters"},
                       {"numa-lock:loop=1", "Did you mean 'loops'?"},
                       {"numa-lock:loops", "is not key=value"},
                       {"numa-lock:loops=1:loops=2", "sets loops twice"},
                       {"numa-lock:loops=10", "loops: '10' is out of range. Choose from 0 to 9"},
                       {"numa-lock:scan=all", "Choose from: one, busy"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal_of([&] { select_sample(one.first); }), HasSubstr(one.second));
  }
}

TEST(Catalogue, HasDefaultsThatItsOwnLimitsAllow) {
  for (const Catalogue catalogue : {lock_catalogue(), workload_catalogue()}) {
    ASSERT_FALSE(catalogue.empty());
    for (const CatalogueEntry& entry : catalogue) {
      std::string spec = entry.name;
      for (const CatalogueParameter& parameter : entry.parameters) {
        spec += std::string(":") + parameter.info.name + "=" +
                spell_value(parameter.info, parameter.default_value);
      }
      EXPECT_EQ(select_from(catalogue, spec, "name").spec, entry.name);
    }
  }
}

TEST(Text, LosesItsControlCharactersButNotItsLetters) {
  EXPECT_EQ(printable("\x1b[2J\u00b5\u65e5\n"), "\\x1b[2J\u00b5\u65e5\\x0a");
  EXPECT_EQ(printable("a\tb\n\r", LineBreaks::keep), "a\tb\n\\x0d");
  EXPECT_EQ(printable("\xc2\x9b|\xff|\xe0\x80\x9b"), "\\xc2\\x9b|\\xff|\\xe0\\x80\\x9b");
}

}  // namespace
}  // namespace pvlab
