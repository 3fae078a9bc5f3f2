// Choosing a lock or a workload from its catalogue with a SPEC.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lab/experiment/catalogue.hpp"
#include "lab/experiment/config.hpp"
#include "locks/boot_choice.hpp"

namespace pvlab {

// `what` is the noun for messages. These throw InputError.
const CatalogueEntry& find_in(Catalogue catalogue, std::string_view name, std::string_view what);
Selection select_from(Catalogue catalogue, std::string_view spec, std::string_view what);

// What `auto` picks in this run's guests. Nothing unless `vm`, or by default any VM, runs it.
std::optional<BootChoice> boot_choice(const Config& config, std::optional<VmId> vm = {});

// Whether `--preempt head` has anything to aim at.
bool has_queue_head(const Selection& lock, const Config& config);

std::string spell_value(const ParameterInfo& parameter, u64 value);
// Such as "0 to 255" or "one|busy".
std::string spell_allowed_values(const ParameterInfo& parameter);

}  // namespace pvlab
