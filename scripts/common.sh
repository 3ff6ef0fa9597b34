# shellcheck shell=bash
# Read by the other scripts: settles PG_CONFIG and BUILD_DIR, and holds what several of them need.
set -euo pipefail

fail() {
    echo "$0: $*" >&2
    exit 1
}

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# Under with-server, PG_CONFIG leads into the copy of the server. Builds are for the original.
PG_CONFIG=$(command -v "${PG_CONFIG:-pg_config}") || fail "no pg_config: run scripts/install-packages, or set PG_CONFIG"
PG_CONFIG=$(realpath -s "${PG_CONFIG#"${SERVER_COPY:-}"}")
major=$("$PG_CONFIG" --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/')
((major >= 14)) || fail "PostgreSQL $major is too old: set PG_CONFIG to version 14 or later"

BUILD_DIR=$(realpath -m "${BUILD_DIR:-$root/build/pg$major}")
[[ $root/ != "${BUILD_DIR%/}"/* ]] || fail "BUILD_DIR must be a directory of its own"
export PG_CONFIG BUILD_DIR

# Runs a program. A request to end this script is passed on to it, and it is given time to clean up.
supervise() {
    env --default-signal "$@" <&0 &
    child=$!
    trap 'trap "" TERM HUP; kill "$child" 2>/dev/null || true; wait "$child" || true; exit 143' TERM HUP
    wait "$child"
}

# Runs make in a directory, on the Makefile of a source tree.
make_in() {
    local directory=$1 tree=$2
    shift 2
    # An outer make's flags are not meant for this one. Paths are relative because make cannot cope with a space.
    env -u MAKEFLAGS -u MAKELEVEL make --silent -j"$(nproc)" -C "$directory" PG_CONFIG="$PG_CONFIG" \
        -f "$(realpath --relative-to="$directory" "$tree/Makefile")" \
        -f "$(realpath --relative-to="$directory" "$root/scripts/build.mk")" "$@"
}

remove_extension_from_copy() {
    find "${SERVER_COPY:?}" ! -type d -name 'cdc_scd*' -delete
}

# Under with-server: replaces the extension with one built in another source tree, as a user would build it.
install_tree() {
    remove_extension_from_copy
    make_in "$1" "$1" install DESTDIR="$SERVER_COPY"
}
