// What a hypercall's number and arguments mean, for every host that answers one.
#pragma once

#include <array>
#include <optional>

#include "accounts.hpp"
#include "host_options.hpp"
#include "vmm/image/guest_memory.hpp"

namespace pvlab {

using CallArguments = std::array<u64, 3>;

struct CallRequest {
  u64 number;
  CallArguments arguments;
};

// Each field is read once, since another vCPU may be changing the block.
CallRequest read_call(const pvlab_call& block);
ExitReason reason_for(u64 call_number);

// The result of a call that needs no action: the question for the features, or a call that is not
// offered or names a vCPU that the VM does not have.
std::optional<i64> plain_answer(FeatureSet hidden, u32 vcpu_count, u64 call_number,
                                CallArguments arguments);

// Whether a vCPU with this mailbox, or with none, must enter its IPI handler before it goes on.
bool wants_upcall(const pvlab_mailbox* mailbox);

// A record or a mailbox is enabled by its address plus 1, and disabled by 0.
constexpr std::optional<GuestAddress> enabled_address(u64 argument) {
  return argument == 0 ? std::nullopt : std::optional{GuestAddress{argument - 1}};
}

}  // namespace pvlab
