# Writes a header OUTPUT whose code, and not only its comments, changes with the file INPUT.
file(SHA256 "${INPUT}" digest)
file(WRITE "${OUTPUT}" "static_assert(true, \"${digest}\");\n")
