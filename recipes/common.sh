# What every recipe shares. `separatrix recover` gives a recipe these in its environment:
#   ROUTE, GATEWAY            the route's names
#   ADMIT_RATE                requests a second; empty to lift the limit
#   ADMIT_RATE_PER_INSTANCE   each gateway instance's share; without it, each gets ADMIT_RATE
#   SNIPPET                   that share in the gateway's own configuration, as the page shows it
# shellcheck shell=sh disable=SC2034 # The recipes use what is set here.
set -eu
export LC_ALL=C

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2 || :; }
fail() { say "$@" && exit 1; }
misuse() { say "$@" && exit 2; }

needs() {
    for program; do
        command -v "$program" >/dev/null || fail "needs $program, which is not on the path"
    done
}

# Runs a command until it succeeds, or PATIENCE_SECONDS have passed.
eventually() {
    deadline=$(($(date +%s) + patience_seconds))
    until "$@"; do
        [ "$(date +%s)" -lt "$deadline" ] || return 1
        sleep 0.2
    done
}

# Calls a function with each further argument. One that fails does not keep it from the others.
for_each() {
    action=$1 status=0
    shift
    for instance; do
        # In a condition, the shell would ignore `set -e` inside the function.
        set +e
        (set -e && "$action" "$instance")
        failure=$?
        set -e
        [ "$failure" = 0 ] || status=1
    done
    return "$status"
}

# Puts standard input in a file's place at once. No gateway reads a file by the name that it has meanwhile.
replace() {
    draft=$(dirname "$1")/.draft.$$
    if ! { cat >"$draft" && chmod a+r "$draft" && mv -f "$draft" "$1"; }; then
        rm -f "$draft"
        fail "cannot write $1"
    fi
}

# The name that the page's snippet gives the limit too. It means the same in every format, whatever the route's does.
identifier() {
    plain=$(printf %s "$1" | tr '[:upper:]' '[:lower:]' | tr -c a-z0-9 - | cut -c 1-30)
    hash=$(printf %s "$1" | if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi)
    printf 'shed-%s-%.4s\n' "$plain" "$hash"
}

# Rounds an expression in `rate` down, but not to 0, which to some gateways means no limit.
whole() { awk -v rate="$rate" "BEGIN { n = int(($1) + 1e-9); printf \"%.0f\", n < 1 ? 1 : n }"; }

[ -n "${ROUTE:-}" ] || misuse "set ROUTE to the route's name, or let \`separatrix recover --apply\` run this"
[ -n "${ADMIT_RATE+set}" ] || misuse "set ADMIT_RATE to requests a second, or to nothing to lift the limit"
patience_seconds=${PATIENCE_SECONDS:-10}
case $patience_seconds in *[!0-9]* | 0?*) misuse "PATIENCE_SECONDS must be a whole number" ;; esac

rate=${ADMIT_RATE:+${ADMIT_RATE_PER_INSTANCE:-$ADMIT_RATE}}
if [ -n "$rate" ]; then
    case $rate in *[!0-9.]* | *.*.* | .) misuse "the rate must be a number such as 12.5" ;; esac
    # Gateways keep the count for a minute in 32 bits.
    awk -v rate="$rate" 'BEGIN { exit rate > 1e7 }' || misuse "the rate must be at most 10000000"
    per_minute=$(whole 'rate * 60')
    # A fifth of a second's worth fits in any queue that the limit is meant to drain.
    burst=$(whole 'rate / 5')
fi

# Deletes the object of this kind that a limit made, in whichever namespace it is.
delete_own() {
    kind=$1 name=$(identifier "$ROUTE")
    shift
    kubectl "$@" delete "$kind" --all-namespaces --field-selector "metadata.name=$name" >&2
}

# Fails unless `separatrix recover` has given a snippet that has this text, and all the names that it needs.
needs_snippet() {
    case ${SNIPPET:-} in *"$1"*) ;; *) fail "this route is not behind that gateway, or SNIPPET is not set" ;; esac
    case $SNIPPET in *NAME* | *WORKLOAD*) fail "the metrics do not name all that the limit needs; set it by hand" ;; esac
}
