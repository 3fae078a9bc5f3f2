// Writes the fields that result_fields.hpp lists.
#pragma once

#include <ranges>

#include "json_figure.hpp"
#include "result_fields.hpp"

namespace pvlab {

// Keeps the keys, so that every run has the same ones.
inline void make_null(Json& value) {
  if (!value.is_object()) {
    value = nullptr;
    return;
  }
  for (Json& member : value) {
    make_null(member);
  }
}

class FieldWriter {
 public:
  explicit FieldWriter(Json& object) : object_(&object) {}

  FieldWriter operator[](const char* key) const { return FieldWriter((*object_)[key]); }
  void derived(const char* key) const { (*object_)[key] = nullptr; }
  void offset(const char* key, Nanos time) const { (*this)(key, time); }
  void include(const auto& group) const { object_->update(json_of(group)); }
  void operator()(const char* key, const auto& value) const { (*object_)[key] = json_of(value); }

  template <class T>
  void operator()(const char* key, const T& value, std::span<const char* const> names) const {
    Json& entry = (*object_)[key];
    if constexpr (std::is_enum_v<T>) {
      entry = names[static_cast<std::size_t>(value)];
    } else {
      for (std::size_t i = 0; i < names.size(); ++i) {
        entry[names[i]] = value.at(i);
      }
    }
  }

  template <class T>
  static Json json_of(const T& value) {
    Json entry;
    if constexpr (std::ranges::range<T>) {
      entry = Json::array();
      for (const auto& item : value) {
        entry.push_back(json_of(item));
      }
    } else if constexpr (FieldGroup<T>) {
      fields(FieldWriter(entry), value);
    } else {
      entry = figure(value);
    }
    return entry;
  }

  template <class T>
  static Json json_of(const std::optional<T>& value) {
    Json entry = json_of(value.value_or(T{}));
    if (!value) {
      make_null(entry);
    }
    return entry;
  }

 private:
  Json* object_;
};

Json json_of(const auto& value) { return FieldWriter::json_of(value); }

}  // namespace pvlab
