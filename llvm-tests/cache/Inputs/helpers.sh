# shellcheck shell=bash
# The tests set `compiler`, an array.

lines() { printf '%s\n' "$@"; }

# compile SOURCE ARG...: compares, and keeps the cache's events for `saw`. It must fail if FAILS=1.
compile() {
  local events
  # shellcheck disable=SC2154
  events=$(with-and-without-cache "${compiler[@]}" -MD -c "$@")
  echo "$events" | tee events
  test "$(grep -cx failed events)" = "${FAILS:-0}"
}

# saw COUNT TEXT: the last compile had so many such events.
saw() { test "$(grep -cF "$2" events)" = "$1"; }

# warm SOURCE ARG...: compiles two other sources with the same text, after which its headers are precompiled.
warm() {
  for copy in "${1%.cu}"-{1,2}.cu; do
    cp "$1" "$copy"
    compile "$copy" "${@:2}"
  done
}

# Gives a file new text of the same size, and its old time.
edit_unseen() {
  cp -p "$2" old
  sed "$1" old > "$2"
  touch -r old "$2"
  test "$(stat -c %s old)" = "$(stat -c %s "$2")"
  if cmp -s old "$2"; then return 1; fi
}
