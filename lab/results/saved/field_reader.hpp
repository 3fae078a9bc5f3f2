// Reads the fields that result_fields.hpp lists. Throws InputError.
#pragma once

#include <algorithm>
#include <ranges>

#include "json_view.hpp"
#include "lab/results/report/result_fields.hpp"

namespace pvlab {

class FieldReader {
 public:
  template <class T>
  static T read(const JsonView& saved) {
    Notes notes;
    T value{};
    FieldReader(saved, notes).take(value);
    return value;
  }

  FieldReader operator[](const char* key) const { return {saved_[key], *notes_}; }
  void derived(const char* /*key*/) const {}
  void offset(const char* key, Nanos& time) const { time = saved_[key].offset(); }
  void include(auto& group) const { take(group); }

  void operator()(const char* key, auto& value) const {
    notes_->has_first = notes_->has_first.value_or(static_cast<bool>(saved_[key]));
    (*this)[key].take(value);
  }

  template <class T>
  void operator()(const char* key, T& value, std::span<const char* const> names) const {
    if constexpr (std::is_enum_v<T>) {
      // A later release may have more names.
      auto found = std::ranges::find(names, saved_[key].text());
      found = found != names.end() ? found : std::ranges::find(names, std::string("unknown"));
      notes_->is_foreign |= found == names.end();
      value = static_cast<T>(found - names.begin());
    } else {
      for (std::size_t i = 0; i < names.size(); ++i) {
        value.at(i) = saved_[key][names[i]].count();
      }
    }
  }

 private:
  // On the group that is being read.
  struct Notes {
    std::optional<bool> has_first;
    bool is_foreign = false;  // so it is left out of its list
  };

  FieldReader(JsonView saved, Notes& notes) : saved_(saved), notes_(&notes) {}

  void take(u64& count) const { count = saved_.count(); }
  void take(u32& count) const { count = saved_.small_count(); }
  void take(bool& flag) const { flag = saved_.flag(); }
  void take(double& decimal) const { decimal = saved_.decimal().value_or(0); }
  void take(Nanos& time) const { time = saved_.time(); }

  template <class T>
  void take(std::optional<T>& value) const {
    Notes notes;
    FieldReader(saved_, notes).take(value.emplace());
    if (!notes.has_first.value_or(static_cast<bool>(saved_))) {
      value.reset();
    }
  }

  template <class T>
  void take(T& value) const {
    if constexpr (std::ranges::range<T>) {
      for (const JsonView& saved : saved_.items()) {
        Notes notes;
        std::ranges::range_value_t<T> item{};
        FieldReader(saved, notes).take(item);
        if (!notes.is_foreign) {
          value.push_back(std::move(item));
        }
      }
    } else if constexpr (FieldGroup<T>) {
      fields(*this, value);
    } else {
      value = T{saved_.small_count()};
    }
  }

  JsonView saved_;
  Notes* notes_;
};

}  // namespace pvlab
