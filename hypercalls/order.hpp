#pragma once

namespace pvlab::abi {

// The protocols in this folder are templates over a Memory type with load, store, exchange,
// fetch_or and fence, and its own Order enumeration. A lock Platform is one, so the checker runs
// the very code that guest and host do.
template <class Memory>
using OrderOf = typename Memory::MemoryOrder;

}  // namespace pvlab::abi
