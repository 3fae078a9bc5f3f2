// Makes random calls and port accesses, through blocks that all its vCPUs share.
#include "guest/runtime/bare_machine.hpp"
#include "tests/vmm/protocols/hostile_values.hpp"

using namespace pvlab;
using M = guest::BareMachine;

void guest_main(const pvlab_boot_info& boot) {
  test::HostileValues values(Random(boot.seed, number(M::cpu())), boot.free_start, boot.ram_bytes);
  for (u32 step = 0; step < 200; ++step) {
    const u64 choice = values.below(16);
    if (choice == 0) {
      pvlab_in32(values.below(16) == 0 ? values.port() : u16{PVLAB_PORT_IPI_STATUS});
    } else if (choice < 4) {
      const u16 port = values.port();
      pvlab_out32(port == PVLAB_PORT_IPI_STATUS ? u16{PVLAB_PORT_IPI_SEND} : port,
                  values.port_value());
    } else {
      const u64 block = values.good_line();
      for (u64 word = 0; word < 8; ++word) {
        M::write(M::pointer<u64>(block)[word], word == 0 ? values.call_number() : values.any());
      }
      M::out(PVLAB_PORT_HYPERCALL, static_cast<u32>(block));
    }
  }
}
