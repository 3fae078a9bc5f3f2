// The simulator's side of what `migratory` measures.
#include <gtest/gtest.h>

#include "lab/engines/sim/caches.hpp"

namespace pvlab::sim {
namespace {

TEST(MigratoryLines, GoWholeToTheFirstReaderAndAreSharedWithTheNext) {
  constexpr Seat writer{.cpu = 0, .core = 0};
  constexpr Seat reader{.cpu = 1, .core = 1};
  for (const bool migratory : {false, true}) {
    const MachineProfile profile{.topology = {1, 2, 1},
                                 .cache = {.transfer_within = 30ns, .migratory = migratory}};
    alignas(cache_line_bytes) const std::array<std::byte, cache_line_bytes> memory{};
    Caches caches(profile, memory, 1);
    Line& line = caches.line_of(memory.data());
    caches.fetch_exclusive(line, writer, 0ns);
    line.written = true;
    caches.fetch_shared(line, reader, 1us);
    EXPECT_EQ(Caches::can_write(line, reader), migratory);
    EXPECT_EQ(Caches::can_read(line, writer), !migratory);
    if (migratory) {
      caches.fetch_shared(line, writer, 2us);
      EXPECT_TRUE(Caches::can_read(line, reader) && Caches::can_read(line, writer));
    }
  }
}

}  // namespace
}  // namespace pvlab::sim
