// A map as JSON and CSV.
#include <nlohmann/json.hpp>

#include "lab/results/report/run_entry.hpp"
#include "report.hpp"

namespace pvlab::map {
namespace {

Json effect_entry(const Effect& effect) {
  const bool reached = effect.blocks != Blocks::unreached;
  return {{"blocks", name_of(effect.blocks)},
          {"victims", reached ? Json(name_of(effect.victims)) : Json()},
          {"stall_ns", reached ? Json(effect.stall.count()) : Json()}};
}

Json scene_entry(const SceneEffect& scene) {
  Json entry{{"scene", scene.scene.empty() ? Json() : Json(scene.scene)}};
  entry.update(effect_entry(scene.effect));
  return entry;
}

Json place_entry(const Point& point, const Function& function) {
  const bool has_source = !point.source.file.empty();
  return {{"address", number(point.address)},
          {"instruction", point.instruction},
          {"function", short_name(function)},
          {"symbol", function.symbol},
          {"offset", number(point.address) - number(function.start)},
          {"file", has_source ? Json(point.source.file) : Json()},
          {"line", has_source ? Json(point.source.line) : Json()}};
}

Json row_of(const LockMap& map, const Point& point, const Function& function,
            const SceneEffect& scene) {
  Json row{{"lock", map.lock}};
  row.update(place_entry(point, function));
  row["worst"] = name_of(point.worst.blocks);
  row.update(scene_entry(scene));
  return row;
}

}  // namespace

std::string render_json(const LockMap& map) {
  Json document{{"schema", 1},
                {"lock", map.lock},
                {"window_ns", map.window.count()},
                {"seed", map.seed},
                {"status", map.failure           ? "failed"
                           : map.was_interrupted ? "interrupted"
                                                 : "ok"},
                {"verdict", summary_of(map)},
                {"points", Json::array()}};
  for (const Point& point : map.points) {
    Json entry = place_entry(point, map.functions[point.function]);
    entry.update(effect_entry(point.worst));
    entry["scenes"] = Json::array();
    for (const SceneEffect& scene : point.scenes) {
      entry["scenes"].push_back(scene_entry(scene));
    }
    document["points"].push_back(std::move(entry));
  }
  return json_text(document);
}

std::string render_csv(const LockMap& map) {
  std::string text = csv_header(row_of(map, {}, {}, {}));
  for (const Point& point : map.points) {
    for (const SceneEffect& scene :
         point.scenes.empty() ? std::vector<SceneEffect>(1) : point.scenes) {
      text += csv_line(row_of(map, point, map.functions[point.function], scene));
    }
  }
  return text;
}

}  // namespace pvlab::map
