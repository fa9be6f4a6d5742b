# shellcheck shell=bash
# exits STATUS COMMAND...: fails unless the command exits with that status. Its errors go to standard output.
exits() {
  local status=0
  "${@:2}" 2>&1 || status=$?
  test "$status" = "$1"
}
