#pragma once

#include "lab/text/layout.hpp"
#include "result.hpp"

namespace pvlab::map {

enum class Detail : bool { worst, every_scene };

const char* name_of(Blocks blocks);
const char* name_of(Victims victims);
std::string place_of(const SourceLine& source);
// Such as "as-waiter, all".
std::string describe(const Effect& effect);
// Such as "  3/18 head", for a worst effect that not all scenes share; otherwise empty.
std::string show_worst_scenes(const Point& point);
// Without the namespaces and the Platform, which are the same in every name.
std::string short_name(const Function& function);
// One sentence.
std::string summary_of(const LockMap& map);

std::string render_listing(const LockMap& map, Detail detail, Colour colour);
std::string render_json(const LockMap& map);
// A row for each instruction and scene.
std::string render_csv(const LockMap& map);

}  // namespace pvlab::map
