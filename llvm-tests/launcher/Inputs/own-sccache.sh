# shellcheck shell=bash
# Puts sccache on PATH, with a folder and a server that end with the test. A socket's path has to be short.
sockets=$(mktemp -d)
export PATH=$PATH:$FATLINK_TOOLS/sccache/bin SCCACHE_SERVER_UDS=$sockets/sccache SCCACHE_DIR=$PWD/sccache-entries
export SCCACHE_CONF=$PWD/sccache.toml SCCACHE_IDLE_TIMEOUT=120
touch "$SCCACHE_CONF"
trap 'sccache --stop-server >stopped; rm -r "$sockets"' EXIT
sccache --start-server
