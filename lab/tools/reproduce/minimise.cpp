#include "minimise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pvlab::reproduce {
namespace {

constexpr std::size_t samples_per_dimension = 7;
constexpr std::size_t calls_per_dimension = 30;
constexpr double first_step = 0.15;
constexpr double last_step = 0.003;

// Halton's sequence: the index's digits, mirrored behind the point.
Position even_sample(std::size_t index, std::size_t dimensions) {
  constexpr std::array<std::size_t, 8> bases{2, 3, 5, 7, 11, 13, 17, 19};
  Position position(dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    double weight = 1;
    for (std::size_t rest = index; rest != 0; rest /= bases.at(axis)) {
      weight /= static_cast<double>(bases.at(axis));
      position[axis] += weight * static_cast<double>(rest % bases.at(axis));
    }
  }
  return position;
}

Position along(Position from, const Position& to, double part) {
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    from[axis] = std::clamp(std::lerp(from[axis], to[axis], part), 0.0, 1.0);
  }
  return from;
}

class Search {
 public:
  Search(const std::function<double(const Position&)>& cost, std::size_t dimensions)
      : cost_(cost), dimensions_(dimensions) {}

  Minimum run() {
    Minimum best = at(even_sample(1, dimensions_));
    while (calls_ < samples_per_dimension * dimensions_) {
      best = std::min(best, at(even_sample(calls_ + 1, dimensions_)), is_better);
    }
    simplex_ = {best};
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      Position corner = best.position;
      corner[axis] += corner[axis] < 0.5 ? first_step : -first_step;
      simplex_.push_back(at(corner));
    }
    for (;;) {
      std::stable_sort(simplex_.begin(), simplex_.end(), is_better);
      if (calls_ >= calls_per_dimension * dimensions_ || width() < last_step) {
        return simplex_.front();
      }
      step();
    }
  }

 private:
  static bool is_better(const Minimum& a, const Minimum& b) { return a.cost < b.cost; }

  Minimum at(const Position& position) {
    ++calls_;
    return {position, cost_(position)};
  }

  [[nodiscard]] double width() const {
    double widest = 0;
    for (const Minimum& corner : simplex_) {
      for (std::size_t axis = 0; axis < dimensions_; ++axis) {
        widest = std::max(widest, std::abs(corner.position[axis] - simplex_[0].position[axis]));
      }
    }
    return widest;
  }

  // Moves the worst corner through the centre of the others, or else shrinks towards the best.
  void step() {
    Position centre = simplex_.front().position;
    for (std::size_t i = 1; i < dimensions_; ++i) {
      centre = along(centre, simplex_[i].position, 1 / static_cast<double>(i + 1));
    }
    Minimum& worst = simplex_.back();
    const Minimum mirrored = at(along(worst.position, centre, 2));
    if (is_better(mirrored, simplex_.front())) {
      worst = std::min(mirrored, at(along(worst.position, centre, 3)), is_better);
    } else if (is_better(mirrored, simplex_[dimensions_ - 1])) {
      worst = mirrored;
    } else if (const Minimum nearer = at(along(worst.position, centre, 0.5));
               is_better(nearer, worst)) {
      worst = nearer;
    } else {
      for (std::size_t i = 1; i < simplex_.size(); ++i) {
        simplex_[i] = at(along(simplex_[i].position, simplex_.front().position, 0.5));
      }
    }
  }

  const std::function<double(const Position&)>& cost_;
  std::size_t dimensions_;
  std::size_t calls_ = 0;
  std::vector<Minimum> simplex_;
};

}  // namespace

Minimum minimise(const std::function<double(const Position&)>& cost, std::size_t dimensions) {
  return Search(cost, dimensions).run();
}

}  // namespace pvlab::reproduce
