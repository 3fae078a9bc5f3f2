// A Machine that spoils one kind of operation in one source file, so that a bug can be planted in
// the real code without copying it.
#pragma once

#include <string_view>

#include "lab/tools/check/check_machine.hpp"

namespace pvlab::check {

enum class Spoil : u8 {
  relax,
  split,      // an exchange becomes a load and a store
  widen,      // a store of a word's low half rewrites the whole word
  drop_odd,   // a store or write of an odd 32-bit number never happens
  postpone,   // a store waits until after the next exchange
  read_zero,  // a load of a byte with acquire finds nothing
};

struct Plant {
  std::string_view file = "nowhere";
  Operation operation = Operation::load;
  Spoil spoil = Spoil::relax;
};

struct PlantedMachine : CheckMachine {
  static inline Plant plant;

  template <class T>
  static T load(const T& word, Order order, Site site = Site::here()) {
    const T value = CheckMachine::load(word, weakened(Operation::load, order, site), site);
    const bool is_blind =
        sizeof(T) == 1 && order == Order::acquire && hits(Operation::load, Spoil::read_zero, site);
    return is_blind ? T{} : value;
  }
  template <class T>
  static void write(T& data, Same<T> value, Site site = Site::here()) {
    if (!is_dropped(Operation::write, value, site)) {
      CheckMachine::write(data, value, site);
    }
  }
  template <class T>
  static void store(T& word, Same<T> value, Order order, Site site = Site::here()) {
    if constexpr (std::is_same_v<T, u16>) {
      if (hits(Operation::store, Spoil::widen, site)) {
        auto& whole = reinterpret_cast<u32&>(word);
        return store(whole, (load(whole, Order::relaxed, site) & ~0xffffU) | value, order, site);
      }
    }
    if constexpr (std::is_same_v<T, u8>) {
      if (hits(Operation::store, Spoil::postpone, site)) {
        per_cpu<Postponed>(cpu()) = {&word, value, site};
        return;
      }
    }
    if (!is_dropped(Operation::store, value, site)) {
      CheckMachine::store(word, value, weakened(Operation::store, order, site), site);
    }
  }
  template <class T>
  static T exchange(T& word, Same<T> value, Order order, Site site = Site::here()) {
    if (hits(Operation::exchange, Spoil::split, site)) {
      const T found = load(word, Order::acquire, site);
      store(word, value, Order::seq_cst, site);
      return found;
    }
    const T found =
        CheckMachine::exchange(word, value, weakened(Operation::exchange, order, site), site);
    if (const Postponed late = std::exchange(per_cpu<Postponed>(cpu()), {}); late.byte != nullptr) {
      CheckMachine::store(*late.byte, late.value, Order::relaxed, late.site);
    }
    return found;
  }
  template <class T>
  static bool compare_exchange(T& word, Same<T>& expected, Same<T> desired, Order order,
                               Site site = Site::here()) {
    return CheckMachine::compare_exchange(word, expected, desired,
                                          weakened(Operation::compare_exchange, order, site), site);
  }
  template <class T>
  static T fetch_or(T& word, Same<T> value, Order order, Site site = Site::here()) {
    return CheckMachine::fetch_or(word, value, weakened(Operation::fetch_or, order, site), site);
  }
  // Every spin begins with this, and its later polls keep the order.
  template <class T>
  static void poll(Watch<T>& watched) {
    watched.order = weakened(Operation::load, watched.order, {watched.file, watched.line});
    CheckMachine::poll(watched);
  }

 private:
  struct Postponed {
    u8* byte = nullptr;
    u8 value = 0;
    Site site;
  };

  static bool hits(Operation operation, Spoil spoil, Site site) {
    return operation == plant.operation && spoil == plant.spoil &&
           std::string_view(site.file).ends_with(plant.file);
  }
  static Order weakened(Operation operation, Order order, Site site) {
    return hits(operation, Spoil::relax, site) ? Order::relaxed : order;
  }
  template <class T>
  static bool is_dropped(Operation operation, T value, Site site) {
    if constexpr (std::is_same_v<T, u32>) {
      return value % 2 == 1 && hits(operation, Spoil::drop_odd, site);
    }
    return false;
  }
};

using PlantedPlatform = CheckPlatformOn<PlantedMachine>;

}  // namespace pvlab::check
