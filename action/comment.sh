#!/usr/bin/env bash
# Keeps one comment on the pull request up to date. A fork's token cannot write, and that is no failure.
set -euo pipefail

marker="<!-- chartproof ${KEY//[^A-Za-z0-9_.]/_} -->"
repository=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY

api() { # METHOD URL [CURL-ARGUMENTS...]
  # The token goes through a file descriptor, where a list of processes does not show it.
  curl -fsS --max-time 30 -X "$1" "$2" -H 'Accept: application/vnd.github+json' \
    -H @<(printf 'Authorization: Bearer %s\n' "$TOKEN") "${@:3}"
}

# An old verdict must not stand for a run that ended before its report.
body() {
  if [[ -f $BODY_FILE ]]; then cat "$BODY_FILE"; else cat "$(dirname "$0")/no-report.md"; fi |
    jq -Rsc --arg marker "$marker" '{body: ($marker + "\n" + .)}'
}

# Anyone can write the marker, so the author must be a bot, or the person whose token this is.
own_comments() {
  local login page=1 comments
  login=$(api GET "$GITHUB_API_URL/user" 2>/dev/null | jq -r '.login? // ""') || login=''
  while comments=$(api GET "$repository/issues/$NUMBER/comments?per_page=100&page=$page") || return; do
    jq -r --arg marker "$marker" --arg login "$login" \
      '.[] | select((if $login == "" then .user.type == "Bot" else .user.login == $login end)
                    and (.body // "" | startswith($marker))) | .id' <<<"$comments" || return
    [[ $(jq length <<<"$comments") == 100 ]] || break
    page=$((page + 1))
  done
}

update() {
  local ids id latest
  ids=$(own_comments) || return
  # Runs do not end in the order of their pushes.
  latest=$(api GET "$repository/pulls/$NUMBER" | jq -r '.head?.sha? // ""') || latest=''
  if [[ -n $latest && $latest != "${PULL_REQUEST_HEAD:-$latest}" ]]; then
    echo '::notice::The pull request has a newer commit, whose run will write the comment.'
  elif [[ -z $ids ]]; then
    body | api POST "$repository/issues/$NUMBER/comments" --data-binary @- >/dev/null
  else
    # Two first runs may each have written one.
    for id in $ids; do body | api PATCH "$repository/issues/comments/$id" --data-binary @- >/dev/null || return; done
  fi
}

update || echo '::notice::The comment could not be written, as on a pull request from a fork. The job summary has the report.'
