#include <nlohmann/json.hpp>

#include "cells.hpp"
#include "csv.hpp"
#include "json_figure.hpp"

namespace pvlab {
namespace {

Json cell_entry(const std::string& lock, const LockCell& cell) {
  const Neighbour neighbour = cell.neighbour.value_or(Neighbour{});
  Json entry;
  entry["cell"] = cell.name;
  entry["lock"] = lock;
  entry["simulated"] = cell.kind == CellKind::simulated;
  entry["status"] = name_of(cell.status);
  entry["ranking"] = name_of(cell.ranking);
  entry["acquisitions_per_s"] = figure(cell.throughput);
  entry["ratio_to_best_other"] = figure(cell.to_best_other, &NamedRatio::value);
  entry["best_other"] = figure(cell.to_best_other, &NamedRatio::name);
  entry["longest_wait_ns"] = figure(cell.longest_wait);
  entry["neighbour"]["lock"] = figure(cell.neighbour, &Neighbour::lock);
  entry["neighbour"]["acquisitions_per_s"] = figure(neighbour.throughput);
  entry["neighbour"]["ratio_to_reference"] = figure(neighbour.to_reference, &NamedRatio::value);
  entry["neighbour"]["reference"] = figure(neighbour.to_reference, &NamedRatio::name);
  entry["caveat"] = figure(cell.caveat);
  return entry;
}

}  // namespace

std::string render_cells_json(const Report& report, const LockCells& cells) {
  Json document;
  document["schema"] = result_schema;
  document["title"] = report.title;
  document["interrupted"] = report.interrupted;
  document["warnings"] = std::vector(report.warnings.begin(), report.warnings.end());
  document["cells"] = Json::array();
  for (const LockCell& cell : cells.cells) {
    document["cells"].push_back(cell_entry(cells.lock, cell));
  }
  return json_text(document);
}

std::string render_cells_csv(const LockCells& cells) {
  CsvTable table;
  for (const LockCell& cell : cells.cells) {
    table.add_row(cell_entry(cells.lock, cell));
  }
  return table.render();
}

}  // namespace pvlab
