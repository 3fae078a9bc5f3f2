# Writes the source file OUTPUT, which holds the text of each of FILES, named relative to ROOT.
set(entries "")
foreach(name IN LISTS FILES)
  file(READ "${ROOT}/${name}" text)
  string(APPEND entries "      {\"${name}\", R\"shipped(${text})shipped\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"lab/engines/own_lock/shipped_headers.hpp\"

std::span<const pvlab::own::ShippedHeader> pvlab::own::shipped_headers() {
  static constexpr ShippedHeader headers[] = {
${entries}  };
  return headers;
}
")
