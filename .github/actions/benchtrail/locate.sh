#!/bin/bash
# Works out which benchtrail the action means, and downloads it if that is a release.
# Its outputs are `downloaded`; or else the git `source`, if any, and `key`, which names the code to compile.
set -euo pipefail
top=$(cd "$GITHUB_ACTION_PATH/../../.." && pwd)

# A workflow may have cloned this action from another forge.
if [[ -z $SOURCE && -d $top/.git && ! $top -ef $GITHUB_WORKSPACE ]]; then
    SOURCE="$(git -C "$top" remote get-url origin)#$(git -C "$top" rev-parse HEAD)"
fi
if [[ $SOURCE == *#* ]]; then
    address=${SOURCE%#*} reference=${SOURCE##*#}
elif [[ -n $SOURCE ]]; then
    echo "::error::The input 'source' would run whatever code is newest there; add #COMMIT to it"
    exit 2
elif [[ ! -f $top/harness/Cargo.toml ]]; then
    echo "::error::Set the input 'source' to the git URL of benchtrail"
    exit 2
else
    # Both are empty in benchtrail's own repository, which always tests the code at hand.
    address=${ACTION_REPOSITORY:+$GITHUB_SERVER_URL/$ACTION_REPOSITORY} reference=$ACTION_REF
fi

if [[ -n $address ]]; then
    refs=$(GIT_TERMINAL_PROMPT=0 git ls-remote -- "$address" HEAD 'refs/heads/*' 'refs/tags/*' || true)
    # An annotated tag has a second line, which has its commit.
    commit=$(awk -v name="$reference" '{ sub(/^refs\/(heads|tags)\//, "", $2); sub(/\^\{\}$/, "", $2) }
        $2 == name { found = $1 } END { print found ? found : name }' <<<"$refs")
    # A branch or a tag that is named like a commit must not stand in for that commit.
    [[ ! $reference =~ ^[0-9a-fA-F]{40,}$ ]] || commit=$reference
    tag=$(awk -v commit="$commit" 'index($1, commit) == 1 && sub(/^refs\/tags\//, "", $2) && $2 ~ /^v[0-9]+\.[0-9]+\.[0-9]/ {
        sub(/\^\{\}$/, "", $2); found = $2 } END { print found }' <<<"$refs")
    if [[ -n $tag ]]; then
        address=${address%/} status=0
        sh "$GITHUB_ACTION_PATH/download.sh" "$RUNNER_TEMP/benchtrail-tool/bin" "${address%.git}" "$tag" || status=$?
        if ((status == 0)); then
            echo "downloaded=true" >>"$GITHUB_OUTPUT"
            exit 0
        elif ((status == 2)); then
            echo "::error::The download of benchtrail $tag is damaged, or was tampered with"
            exit 2
        fi
    fi
    echo "::notice::There is no prebuilt benchtrail for this version and system, so it is compiled and cached"
fi

code() {
    echo "${ImageOS-}"
    if [[ -n $SOURCE ]]; then
        echo "$address#$commit"
    else
        find "$top"/{Cargo.lock,Cargo.toml,harness,reports,.github} -type f | sort | git hash-object --stdin-paths
    fi
}
echo "source=${SOURCE:+$address#$commit}" >>"$GITHUB_OUTPUT"
echo "key=$(code | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
