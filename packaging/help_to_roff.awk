# Turns the output of `pvlab COMMAND --help` into the body of a man page's subsection.

function roff(text,    result, i, c) {
  result = "\\&"
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    result = result (c in escapes ? escapes[c] : c)
  }
  return result
}

function unindented(text) {
  sub(/^ +/, "", text)
  return text
}

function end_example() {
  if (in_example) print ".EE\n.RE"
  in_example = 0
}

BEGIN {
  escapes["\\"] = "\\e"
  escapes["-"] = "\\-"
  escapes["'"] = "\\(aq"
  escapes["`"] = "\\(ga"
}

NR == 1 { print roff($0) "."; next }
/^$/ { end_example(); in_options = 0; new_paragraph = 1; next }
/^Usage: / { print ".PP\n\\fB" roff(substr($0, 8)) "\\fR"; next }
/^Options:$/ { in_options = 1; next }
/^[A-Z].* options:$/ { print ".PP\n" roff($0); in_options = 1; next }

in_options && /^  -h, --help/ { next }
in_options && match($0, /^  --[^ ]+( [^ ]+)?/) {
  value = RLENGTH > length("  " $1) ? " \\fI" roff($2) : ""
  print ".TP\n\\fB" roff($1) value "\\fR"
  $0 = substr($0, RLENGTH + 1)
}
in_options && /^ +- / { print ".br" }
in_options { if (NF > 0) print roff(unindented($0)); next }

new_paragraph { print ".PP"; new_paragraph = 0 }
/^  / {
  if (!in_example) print ".RS 2\n.EX"
  in_example = 1
  print roff(substr($0, 3))
  next
}
{ end_example(); print roff($0) }

END { end_example() }
