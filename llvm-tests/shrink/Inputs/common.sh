# shellcheck shell=bash
inputs=$(dirname "${BASH_SOURCE[0]}")
# shellcheck disable=SC2034
main=$inputs/../../Inputs/call-both.cpp

# units COMPILER ARG...: first.o and second.o.
units() { for unit in first second; do "$@" -DENTRY=$unit -c "$inputs/unit.cu" -o $unit.o; done; }

size_of() { stat -c %s "$1"; }
# targets FILE: those of each module, on one line.
targets() { fatlink inspect --json "$1" | jq -r '[.files[].modules[] | [.images[] | .arch + (if .format == "ptx" then ".ptx" else "" end)] | join(",")] | join(" ")'; }
has_targets() { diff <(targets "$1") <(echo "$2"); }

# saves BEFORE AFTER KIB: the second file is at least that much smaller.
saves() { [ $(($(size_of "$1") - $(size_of "$2"))) -ge $(($3 << 10)) ]; }

# behaves_like BEFORE AFTER: both register, launch and print the same on the model runtime.
behaves_like() {
  events "./$1" >expected
  grep -q launch expected
  events "./$2" | diff expected -
}

# has_same_host_part BEFORE AFTER: code and data are where they were, and the build id is found through segments.
has_same_host_part() {
  for file in "$1" "$2"; do
    llvm-objcopy --strip-sections "$file" segments-only
    {
      llvm-readelf -SW "$file" | grep -oE ' \.(text|rodata|eh_frame|data|bss) +[A-Z_0-9]+ +[0-9a-f]+'
      llvm-nm "$file" | grep -iE ' [tdbw] '
      llvm-readelf -n segments-only | grep 'Build ID'
    } >"$file.host"
  done
  diff "$1.host" "$2.host"
}
