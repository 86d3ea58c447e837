#!/usr/bin/env bash
# Keeps one comment on the pull request up to date. A fork's token cannot write, and that is no failure.
set -euo pipefail

marker="<!-- chartproof ${KEY//[^A-Za-z0-9_.]/_} -->"
issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues

api() { # METHOD URL [CURL-ARGUMENTS...]
  # The token goes through a file descriptor, where a list of processes does not show it.
  curl -fsS --max-time 30 -X "$1" "$2" -H 'Accept: application/vnd.github+json' \
    -H @<(printf 'Authorization: Bearer %s\n' "$TOKEN") "${@:3}"
}

update() {
  local id='' page comments target
  for page in $(seq 30); do
    comments=$(api GET "$issues/$NUMBER/comments?per_page=100&page=$page") || return
    id=$(jq -r --arg marker "$marker" 'first(.[] | select(.user.type == "Bot" and (.body | startswith($marker))) | .id)' <<<"$comments") || return
    [[ -z $id && $(jq length <<<"$comments") == 100 ]] || break
  done
  if [[ -n $id ]]; then target=(PATCH "$issues/comments/$id"); else target=(POST "$issues/$NUMBER/comments"); fi
  jq -Rsc --arg marker "$marker" '{body: ($marker + "\n" + .)}' "$BODY_FILE" | api "${target[@]}" --data-binary @- >/dev/null
}

update || echo '::notice::The comment could not be written, as on a pull request from a fork. The job summary has the report.'
